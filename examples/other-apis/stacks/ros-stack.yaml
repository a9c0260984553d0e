stack: link-${{ values.cluster }}
values:
  ros_endpoint: localhost # ros.aliyuncs.com for the real service
  cluster: shop
  bandwidth: "200"
resources:
  link:
    type: Alibaba.Ros/stacks
    parent_id: ${{ values.ros_endpoint }}/regions/cn-hangzhou
    name: link-${{ values.cluster }}
    # ROS gives these back in another order, among others, and with the JSON rewritten. No ignore_changes is needed.
    body:
      TemplateBody: { $json: { $file: private-link.json } }
      Parameters:
        ClusterName: ${{ values.cluster }}
        Bandwidth: ${{ values.bandwidth }}
        ZoneMappings:
          $json:
            - { ZoneId: cn-hangzhou-h, ResourceId: nlb-fixed }
            - { ZoneId: cn-hangzhou-i, ResourceId: nlb-fixed }
    response_export_values: [StackId]
outputs:
  stack_id: ${{ resources.link.output.StackId }}

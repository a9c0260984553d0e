stack: ingress-${{ values.namespace }}
values:
  ros_endpoint: localhost # ros.aliyuncs.com for the real service
  namespace: shop
  cluster: shop
  zones: [cn-hangzhou-h, cn-hangzhou-i]
data:
  ingress:
    type: Kubernetes.Core/services
    parent_id: cluster.example.test/api/v1/namespaces/${{ values.namespace }}
    name: ingress
    response_export_values:
      labels: metadata.labels
      balancer: metadata.labels."service.k8s.alibaba/loadbalancer-id"
    timeouts: { read: 10m }
    lifecycle:
      postcondition:
        - condition: self.output.balancer != null
          error_message: the Service has no load balancer yet
resources:
  link:
    type: Alibaba.Ros/stacks
    parent_id: ${{ values.ros_endpoint }}/regions/cn-hangzhou
    name: ingress-${{ values.namespace }}
    body:
      TemplateBody: { $json: { $file: private-link.json } }
      Parameters:
        ClusterName: ${{ values.cluster }}
        ZoneMappings:
          $json:
            $for: ${{ values.zones }}
            $as: zone
            $each:
              ZoneId: ${{ zone }}
              ResourceId: ${{ data.ingress.output.balancer }}
    # Standing consent: a replace deletes the stack and what it made.
    on_delete: purge
    # As one writes it in Terraform: never update the parameters, and replace when what they are made of changes.
    lifecycle:
      ignore_changes: [Parameters]
      replace_triggered_by: [values.cluster, values.zones, data.ingress.output.balancer]

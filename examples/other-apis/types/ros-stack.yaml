name: Alibaba.Ros/stacks
service: Resource Orchestration Service
hosts: [ros.aliyuncs.com]
# The vendor's SDK signs each request.
auth: { kind: none }
driver: ./ros-stack.ts

# ROS has one URL for everything. These paths only give a stack its identity.
parent: /regions/{region}
path: /stacks/{name}
names:
  pattern: ^[A-Za-z][\w-]{0,254}$
  rule: start with a letter and have at most 255 letters, digits, hyphens and underscores

holds_data: the cloud resources that it made
# A parameter that is left out takes the template's default, which may be the value that it had.
service_defaults: [{ field: Parameters.* }]
fields:
  text: [TemplateBody, Parameters.*]
  # They steer one operation and are no part of the stack's content.
  read_only: [TimeoutInMinutes, DisableRollback]

name: Venafi.TlsProtectCloud/applications
service: TLS Protect Cloud
hosts: [api.venafi.cloud, api.venafi.eu, "api.*.venafi.cloud"]
auth: { kind: api_key, header: tppl-api-key, env: TLSPC_API_KEY }

# The service picks the id, so an application whose create was never answered is found again by its name.
path: /outagedetection/v1/applications/{id}
id_field: id
names: { in_body: name }
find: { path: "/outagedetection/v1/applications/name/{name}" }
create: { method: POST, path: /outagedetection/v1/applications, unwrap: applications.0 }

errors:
  code: errors.0.code
  message: errors.0.message
  classes:
    # Venafi's own client takes both of these for a name that is not in use.
    - { on: find, status: 400, kind: absent }
    - { on: find, code: 10051, kind: absent }

fields:
  read_only: [id]
  unordered: [ownerIdsAndTypes]
  closed: [certificateIssuingTemplateAliasIdMap]
  kept: [description, fqdns, ipRanges, ports, internalPorts]

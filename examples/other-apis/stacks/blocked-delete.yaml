stack: certificates-${{ values.name }}
values:
  name: storefront
resources:
  application:
    type: Venafi.TlsProtectCloud/applications
    parent_id: api.venafi.cloud
    name: ${{ values.name }}
    body:
      ownerIdsAndTypes:
        - { ownerId: 11111111-1111-4111-8111-111111111111, ownerType: TEAM }
        - { ownerId: 22222222-2222-4222-8222-222222222222, ownerType: USER }
      certificateIssuingTemplateAliasIdMap:
        default: 33333333-3333-4333-8333-333333333333
    response_export_values: [id]
    when_delete_blocked:
      # "Still attached to something". Any other refusal fails the delete as it is.
      error_regex: '"code":\s*20226\b'
      update: { certificateIssuingTemplateAliasIdMap: {} }
outputs:
  application_id: ${{ resources.application.output.id }}

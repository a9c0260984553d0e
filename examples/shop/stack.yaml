# A small shop across four services. `npm start` applies it to the simulator.
stack: shop
on_drift: repair

values:
  label: prod
  store: shop.azconfig.io

# Set it with TRIMTAB_VAR_db_password or --var. It is sealed in storage and masked everywhere else.
sensitive_values: [db_password]

resources:
  page_size:
    type: Microsoft.AppConfiguration/configurationStores/keyValues@1.0
    parent_id: ${{ values.store }}
    name: Catalog:PageSize
    label: ${{ values.label }}
    body:
      value: "24"

  express_checkout:
    type: Microsoft.AppConfiguration/configurationStores/keyValues@1.0
    parent_id: ${{ values.store }}
    name: .appconfig.featureflag/express-checkout
    label: ${{ values.label }}
    on_drift: report # Someone may have switched it off for a reason, so a person decides.
    body:
      content_type: application/vnd.microsoft.appconfig.ff+json;charset=utf-8
      value: { id: express-checkout, enabled: true }

  db_password:
    type: Microsoft.KeyVault/vaults/secrets@7.4
    parent_id: shop.vault.azure.net
    name: db-password
    sensitive_body:
      value: ${{ values.db_password }}

  # Refers to the secret, so it is created after it and deleted before it.
  db_password_reference:
    type: Microsoft.AppConfiguration/configurationStores/keyValues@1.0
    parent_id: ${{ values.store }}
    name: Db:Password
    label: ${{ values.label }}
    body:
      content_type: application/vnd.microsoft.appconfig.keyvaultref+json;charset=utf-8
      value: { $json: { uri: "${{ resources.db_password.versionless_id }}" } }

  products:
    type: Microsoft.Search/searchServices/indexes@2024-07-01
    parent_id: shop.search.windows.net
    name: products
    body:
      fields:
        - { name: sku, type: Edm.String, key: true }
        - { name: title, type: Edm.String, searchable: true }
        - { name: price, type: Edm.Double, filterable: true, sortable: true }

  # Synapse only accepts the write, and Trimtab polls until it is done.
  orders:
    type: Microsoft.Synapse/workspaces/datasets@2020-12-01
    parent_id: shop.dev.azuresynapse.net
    name: orders
    body:
      properties:
        type: Parquet
        linkedServiceName: { referenceName: shop-WorkspaceDefaultStorage, type: LinkedServiceReference }
        typeProperties:
          location: { type: AzureBlobFSLocation, fileSystem: sales, folderPath: orders }

outputs:
  db_password_uri: ${{ resources.db_password.versionless_id }}

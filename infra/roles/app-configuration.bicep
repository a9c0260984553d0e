// Lets Trimtab manage the key-values of one store.
@description('TRIMTAB_PRINCIPAL_ID from the deployment.')
param principalId string
param name string

resource target 'Microsoft.AppConfiguration/configurationStores@2023-03-01' existing = { name: name }

var role = '5ae67dd6-50cb-40e7-96ff-dc2bfa4b606b' // App Configuration Data Owner

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(target.id, principalId, role)
  scope: target
  properties: {
    principalId: principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role)
  }
}

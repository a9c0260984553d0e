// Lets Trimtab manage the groups and deployments of one account.
@description('TRIMTAB_PRINCIPAL_ID from the deployment.')
param principalId string
param name string

resource target 'Microsoft.DeviceUpdate/accounts@2023-07-01' existing = { name: name }

var role = '02ca0879-e8e4-47a5-a61e-5c618b76e64a' // Device Update Administrator

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(target.id, principalId, role)
  scope: target
  properties: {
    principalId: principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role)
  }
}

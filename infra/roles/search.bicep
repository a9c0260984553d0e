// Lets Trimtab manage the definitions of one search service, which must accept role-based access.
@description('TRIMTAB_PRINCIPAL_ID from the deployment.')
param principalId string
param name string

resource target 'Microsoft.Search/searchServices@2023-11-01' existing = { name: name }

var role = '7ca78c08-252a-4471-8644-bb5ff32d4ba0' // Search Service Contributor

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(target.id, principalId, role)
  scope: target
  properties: {
    principalId: principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role)
  }
}

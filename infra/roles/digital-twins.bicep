// Lets Trimtab manage the models, twins and routes of one instance.
@description('TRIMTAB_PRINCIPAL_ID from the deployment.')
param principalId string
param name string

resource target 'Microsoft.DigitalTwins/digitalTwinsInstances@2023-01-31' existing = { name: name }

var role = 'bcd981a7-7f74-457b-83e1-cceb9e632ffe' // Azure Digital Twins Data Owner

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(target.id, principalId, role)
  scope: target
  properties: {
    principalId: principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role)
  }
}

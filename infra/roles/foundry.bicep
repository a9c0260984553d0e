// Lets Trimtab manage the agents in the projects of one Foundry account.
@description('TRIMTAB_PRINCIPAL_ID from the deployment.')
param principalId string
param name string

resource target 'Microsoft.CognitiveServices/accounts@2023-05-01' existing = { name: name }

var role = '53ca6127-db72-4b80-b1b0-d745d6d5456d' // Foundry User, formerly Azure AI User

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(target.id, principalId, role)
  scope: target
  properties: {
    principalId: principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role)
  }
}

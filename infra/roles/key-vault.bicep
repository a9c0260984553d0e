// Lets Trimtab manage the chosen kinds of object in one vault, which must use role-based access.
@description('TRIMTAB_PRINCIPAL_ID from the deployment.')
param principalId string
param name string
param objects ('secrets' | 'keys' | 'certificates')[] = ['secrets']

resource target 'Microsoft.KeyVault/vaults@2023-07-01' existing = { name: name }

var roles = {
  secrets: 'b86a8fe4-44ce-4948-aee5-eccb2c155cd7' // Key Vault Secrets Officer
  keys: '14b46e9e-c2b7-41b4-b07b-48a6ebf60603' // Key Vault Crypto Officer
  certificates: 'a4417e6f-fecd-4de8-b567-7b0420556985' // Key Vault Certificates Officer
}

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for kind in objects: {
    name: guid(target.id, principalId, roles[kind])
    scope: target
    properties: {
      principalId: principalId
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', roles[kind])
    }
  }
]

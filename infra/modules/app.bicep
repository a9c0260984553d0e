param name string
param location string
param tags object
param identityName string
param storageName string
param packageContainer string
param vaultUri string
param insightsName string
param subnetId string
param entraClientId string
param alwaysReady array
param maximumInstanceCount int

@secure()
param settings object

resource identity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' existing = { name: identityName }
resource storage 'Microsoft.Storage/storageAccounts@2023-05-01' existing = { name: storageName }
resource insights 'Microsoft.Insights/components@2020-02-02' existing = { name: insightsName }

var clientId = identity.properties.clientId
var endpoints = storage.properties.primaryEndpoints
var signIn = !empty(entraClientId)

var keySettings = toObject(
  items(loadJsonContent('../names.json').secrets),
  item => item.key,
  item => '@Microsoft.KeyVault(SecretUri=${vaultUri}secrets/${item.value}/)'
)

var fixedSettings = {
  AzureWebJobsStorage__blobServiceUri: endpoints.blob
  AzureWebJobsStorage__queueServiceUri: endpoints.queue
  AzureWebJobsStorage__tableServiceUri: endpoints.table
  AzureWebJobsStorage__credential: 'managedidentity'
  AzureWebJobsStorage__clientId: clientId
  // The root leads to the dashboard.
  AzureWebJobsDisableHomepage: 'true'
  APPLICATIONINSIGHTS_CONNECTION_STRING: insights.properties.ConnectionString
  APPLICATIONINSIGHTS_AUTHENTICATION_STRING: 'ClientId=${clientId};Authorization=AAD'
  AZURE_CLIENT_ID: clientId
  AZURE_TOKEN_CREDENTIALS: 'ManagedIdentityCredential'
  TRIMTAB_STORAGE__queueServiceUri: endpoints.queue
  TRIMTAB_STORAGE__tableServiceUri: endpoints.table
  TRIMTAB_STORAGE__credential: 'managedidentity'
  TRIMTAB_STORAGE__clientId: clientId
  // Only App Service authentication makes the caller's identity headers trustworthy.
  TRIMTAB_ENTRA_SIGN_IN: signIn ? 'true' : 'false'
}

// The identity stands in for the app registration's client secret, as a federated credential.
var signInSettings = signIn ? { OVERRIDE_USE_MI_FIC_ASSERTION_CLIENTID: clientId } : {}

resource plan 'Microsoft.Web/serverfarms@2023-12-01' = {
  name: 'plan-${name}'
  location: location
  tags: tags
  kind: 'functionapp'
  sku: { name: 'FC1', tier: 'FlexConsumption' }
  properties: { reserved: true }
}

resource site 'Microsoft.Web/sites@2023-12-01' = {
  name: name
  location: location
  tags: union(tags, { 'azd-service-name': 'app' })
  kind: 'functionapp,linux'
  identity: { type: 'UserAssigned', userAssignedIdentities: { '${identity.id}': {} } }
  properties: {
    serverFarmId: plan.id
    httpsOnly: true
    keyVaultReferenceIdentity: identity.id
    virtualNetworkSubnetId: empty(subnetId) ? null : subnetId
    siteConfig: { minTlsVersion: '1.2' }
    functionAppConfig: {
      runtime: { name: 'node', version: '22' }
      deployment: {
        storage: {
          type: 'blobContainer'
          value: '${endpoints.blob}${packageContainer}'
          authentication: { type: 'UserAssignedIdentity', userAssignedIdentityResourceId: identity.id }
        }
      }
      scaleAndConcurrency: {
        instanceMemoryMB: 2048
        maximumInstanceCount: maximumInstanceCount
        alwaysReady: alwaysReady
      }
    }
  }
}

resource appSettings 'Microsoft.Web/sites/config@2023-12-01' = {
  parent: site
  name: 'appsettings'
  properties: union(settings, fixedSettings, keySettings, signInSettings)
}

// Always deployed, so that clearing entraClientId turns sign-in off.
resource authentication 'Microsoft.Web/sites/config@2023-12-01' = {
  parent: site
  name: 'authsettingsV2'
  properties: signIn
    ? {
        platform: { enabled: true }
        // Callers with a key pass through; Trimtab itself refuses those with neither key nor role.
        globalValidation: { requireAuthentication: false, unauthenticatedClientAction: 'AllowAnonymous' }
        httpSettings: { requireHttps: true }
        login: { tokenStore: { enabled: false } }
        identityProviders: {
          azureActiveDirectory: {
            enabled: true
            registration: {
              clientId: entraClientId
              clientSecretSettingName: 'OVERRIDE_USE_MI_FIC_ASSERTION_CLIENTID'
              openIdIssuer: '${environment().authentication.loginEndpoint}${tenant().tenantId}/v2.0'
            }
            validation: { allowedAudiences: [entraClientId, 'api://${entraClientId}'] }
          }
        }
      }
    : { platform: { enabled: false } }
  dependsOn: [appSettings]
}

output id string = site.id
output url string = 'https://${site.properties.defaultHostName}'

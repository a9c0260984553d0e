name: trimtab

services:
  app:
    project: .
    language: ts
    host: function
    # azd runs `npm run build` and uploads this folder, which needs no further install or build.
    dist: dist/app
    remoteBuild: false

hooks:
  postprovision:
    posix:
      shell: sh
      run: npm run --silent create-keys
    windows:
      shell: pwsh
      run: npm run --silent create-keys

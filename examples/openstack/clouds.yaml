clouds:
  prod:
    auth_type: v3applicationcredential
    region_name: RegionOne
    auth:
      auth_url: https://keystone.example.com:5000/v3
      application_credential_id: example-id
      application_credential_secret: example-secret

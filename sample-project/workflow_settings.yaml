defaultProject: coffee
defaultLocation: US
defaultDataset: shop
defaultAssertionDataset: shop_checks
dataformCoreVersion: 3.0.52
vars:
  bad_row: "false"
  day: "2027-01-01"

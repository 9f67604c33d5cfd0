models:
  - name: dim_users
    columns:
      - name: user_id
        data_tests: [unique, not_null]

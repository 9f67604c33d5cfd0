select
    user_id,
    name,
    country,
    strftime(signed_up, '%Y-%m') as cohort
from {{ ref('stg_users') }}

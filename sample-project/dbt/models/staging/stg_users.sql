select
    id as user_id,
    trim(name) as name,
    upper(country) as country,
    signed_up
from {{ ref('raw_users') }}

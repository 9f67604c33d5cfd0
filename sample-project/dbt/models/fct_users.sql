select
    cohort,
    count(*) as users
from {{ ref('dim_users') }}
group by cohort

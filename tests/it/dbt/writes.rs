//! Which `ref`s count as written to, and so are never deferred.

use dagdeck::dbt::{Manifest, written_names};

#[test]
fn a_ref_is_written_to_only_as_the_target_of_a_statement() {
    let cases = [
        ("delete from {{ ref('a') }} where id in (select id from {{ ref('b') }})", "a"),
        ("UPDATE\r\n{{- ref( \"é\" ) }} set x = 1; insert or replace into {{ref('b', v=2)}} select 1", "é b"),
        ("merge {{ ref('a') }} using {{ ref('b') }} on true", "a"),
        ("drop table if exists {{ ref('a') }}; truncate table {{ ref('b') }}", "a b"),
        ("create or replace view {{ ref('a') }} as select * from {{ ref('b') }}", "a"),
        ("select last_update from {{ ref('a') }} join {{ ref('b') }}", ""),
        ("delete from {{ this }} using {{ ref('a') }}", ""),
    ];
    for (sql, names) in cases {
        let nodes = serde_json::json!({"code": {"raw_code": sql}, "hook": {"config": {"pre-hook": [{"sql": sql}]}}});
        let manifest = Manifest::parse(serde_json::json!({"nodes": nodes}).to_string().as_bytes()).unwrap();
        let found: Vec<String> =
            manifest.nodes.iter().map(|node| written_names(node).collect::<Vec<_>>().join(" ")).collect();
        assert_eq!(found, [names, names], "{sql}");
    }
}

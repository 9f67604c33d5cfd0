//! Which `ref`s count as written to, and so are never deferred.

use dagdeck::dbt::{Manifest, Writes};
use serde_json::json;

const MACROS: [(&str, &str); 11] = [
    ("wipe", "(table, keep=0) %} delete from {{ table }} where id > {{ keep }}"),
    ("copy", "(source, target) %}{% set sql %} insert into {{ target }} select * from {{ source }} {% endset %}"),
    ("wipe_named", "(name='b') %}{% do run_query('truncate table ' ~ ref(name) ~ ' -- ' ~ ref('c')) %}"),
    ("wipe_all", "(tables) %}{% for one in tables %}{{ tools.wipe(one) }}{% endfor %}"),
    ("tidy", "() %}{% set queue = ref('a') %}{% set other = ref('b') %} update {{ queue }} set x = 1 from {{ other }}"),
    ("queue", "() %}{{ return(ref('b')) }}"),
    ("drop_relation", "(relation) %}{{ return(adapter.dispatch('drop_relation')(relation)) }}"),
    ("default__drop_relation", "(relation) %} drop {{ relation.type }} if exists {{ relation.render() }}"),
    ("audit", "(model) %} insert into {{ target.schema }}.audit select count(*) from {{ model }}"),
    ("star", "(from) %} select * from {{ from }}"),
    ("again", "(table) %}{{ again(table) }}{{ wipe(keep=1, table=table) }}"),
];

/// The SQL as a model and as a hook, each with the parents a, b and c.
fn assert_writes(cases: &[(&str, &str)]) {
    let text = |name: &str, rest: &str| format!("{{% macro {name}{rest} {{% endmacro %}}");
    let macros = MACROS.map(|(name, rest)| (name.to_owned(), json!({"name": name, "macro_sql": text(name, rest)})));
    let (macros, parents) = (serde_json::Map::from_iter(macros), json!({"nodes": ["a", "b", "c"]}));
    for (sql, names) in cases {
        let nodes = json!({
            "a": {"name": "a"}, "b": {"name": "b"}, "c": {"name": "c"},
            "code": {"raw_code": sql, "depends_on": parents},
            "hook": {"config": {"pre-hook": [{"sql": sql}]}, "depends_on": parents},
        });
        let manifest = Manifest::parse(json!({"nodes": nodes, "macros": macros}).to_string().as_bytes()).unwrap();
        for node in &manifest.nodes[3..] {
            let written = Writes::new(&manifest).of(node);
            let found: Vec<&str> = ["a", "b", "c", "é"].into_iter().filter(|name| written.contains(name)).collect();
            assert_eq!(found.join(" "), *names, "{sql}");
        }
    }
}

#[test]
fn a_ref_is_written_to_only_as_the_target_of_a_statement() {
    assert_writes(&[
        ("delete from {{ ref('a') }} where id in (select id from {{ ref('b') }})", "a"),
        ("UPDATE\r\n{{- ref( \"é\" ) }} set x = 1; insert or replace into {{ref('b', v=2)}} select 1", "b é"),
        ("merge {{ ref('a') }} using {{ ref('b') }} on true", "a"),
        ("drop table if exists {{ ref('a') }}; truncate table {{ ref('b') }}", "a b"),
        ("create or replace view {{ ref('a') }} as select * from {{ ref('b') }}", "a"),
        ("select last_update from {{ ref('a') }} join {{ ref('b') }}", ""),
        ("delete from {{ this }} using {{ ref('a') }}", ""),
        ("delete from {{ source('raw', 'a') }} using {{ ref('a') }}", ""),
        ("{% do run_query('delete from %s where true' % ref('a')) %}{{ ref('b') }}", "a"),
        ("{% do run_query('delete from {} where true'.format(ref('a'))) %}{{ ref('b') }}", "a"),
    ]);
}

#[test]
fn a_write_is_followed_through_variables_and_macros() {
    assert_writes(&[
        ("{{ wipe(ref('a')) }} select * from {{ ref('b') }}", "a"),
        ("{{ wipe(this, keep=ref('a')) }}", ""),
        ("{{ copy(ref('a'), ref('b')) }}", "b"),
        ("{{ copy(target=ref('a'), source=ref('b')) }}", "a"),
        ("{{ wipe_named('a') }}", "a b"),
        ("{{ wipe_all([ref('a'), ref('c')]) }}", "a c"),
        (
            "{% set all = [] %}{% for n in ['a', 'b'] %}{% do all.append(ref(n)) %}{% endfor %}{{ wipe_all(all) }}",
            "a b",
        ),
        ("{{ tidy() }}", "a"),
        ("delete from {{ queue() }} where true", "b"),
        ("{% do adapter.drop_relation(ref('c')) %}", "c"),
        ("{{ again(ref('b')) }}", "b"),
        ("{{ audit(ref('a')) }} {{ star(from=ref('b')) }} {{ queue() }}", ""),
    ]);
}

#[test]
fn a_name_that_is_worked_out_may_be_any_parent() {
    assert_writes(&[
        ("delete from {{ ref('stg_' ~ kind) }}", "a b c"),
        ("{{ wipe_named(var('table')) }}", "a b c"),
        ("select * from {{ ref('stg_' ~ kind) }}", ""),
    ]);
}

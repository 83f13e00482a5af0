//! `docs/limits.md` states every constant in `src/limits.rs`, with its value.

use std::collections::BTreeMap;
use syn::{BinOp, Expr, Item, Lit};

const YEAR_NS: i128 = 365 * 86_400 * 1_000_000_000;

fn evaluate(expr: &Expr, module: &str, known: &BTreeMap<String, i128>) -> i128 {
    let of = |expr| evaluate(expr, module, known);
    match expr {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().unwrap(),
        Expr::Paren(inner) => of(&inner.expr),
        Expr::Unary(negated) => -of(&negated.expr),
        Expr::Path(name) => match name.path.get_ident() {
            Some(name) => known[&format!("{module}::{name}")],
            None => i64::MAX.into(),
        },
        Expr::Binary(both) => match (of(&both.left), both.op, of(&both.right)) {
            (left, BinOp::Shl(_), right) => left << right,
            (left, BinOp::Mul(_), right) => left * right,
            (left, BinOp::Add(_), right) => left + right,
            (left, BinOp::Sub(_), right) => left - right,
            _ => panic!("an operator in `{module}` is not known to this test"),
        },
        _ => panic!("an expression in `{module}` is not known to this test"),
    }
}

fn constants() -> BTreeMap<String, i128> {
    let mut constants = BTreeMap::new();
    for item in syn::parse_file(include_str!("../../src/limits.rs")).unwrap().items {
        let Item::Mod(module) = item else { panic!("each limit belongs in a module") };
        for item in module.content.unwrap().1 {
            let Item::Const(limit) = item else { continue };
            let value = evaluate(&limit.expr, &module.ident.to_string(), &constants);
            constants.insert(format!("{}::{}", module.ident, limit.ident), value);
        }
    }
    constants
}

/// Whether a cell such as `4,096` or `64 MiB` states `value`. Years are rounded towards zero.
fn states(cell: &str, value: i128) -> bool {
    let (number, unit) = cell.split_once(' ').unwrap_or((cell, ""));
    let number: i128 = number.replace(',', "").parse().unwrap();
    match unit {
        "years" => value / YEAR_NS == number,
        "KiB" => value == number << 10,
        "MiB" => value == number << 20,
        "GiB" => value == number << 30,
        "million" => value == number * 1_000_000,
        _ => value == number,
    }
}

#[test]
fn the_table_states_every_limit_with_its_value() {
    let mut constants = constants();
    assert_eq!(constants["timeline::LATEST"], vmrec::limits::timeline::LATEST.into());
    for row in include_str!("../../docs/limits.md").lines().filter(|row| row.ends_with("` |")) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let value = constants.remove(cells[4].trim_matches('`')).expect(row);
        assert!(states(cells[2], value), "{row} should say {value}");
    }
    assert!(constants.is_empty(), "these have no row: {constants:?}");
}

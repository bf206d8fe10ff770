use std::path::Path;

use proptest::prelude::*;

use super::ast::{Item, Program, StatementKind};
use super::{MAX_EXPRESSION_HEIGHT, MAX_NESTING};
use crate::Diagnostic;

fn parse(text: &str) -> Result<Program, Diagnostic> {
    super::parse("m.pml", text.as_bytes(), Path::new(""), &[], None)
}

/// The tree without its spans.
fn shape(program: Result<Program, Diagnostic>) -> String {
    let text = format!("{:?}", program.unwrap_or_else(|error| panic!("{error}")).items);
    let mut parts = text.split("Span {");
    parts.next().into_iter().chain(parts.flat_map(|part| Some(part.split_once('}')?.1))).collect()
}

#[track_caller]
fn same(written: &str, plain: &str) {
    assert_eq!(shape(parse(written)), shape(parse(plain)), "{written}");
}

#[track_caller]
fn same_body(written: &str, plain: &str) {
    same(&format!("init {{ {written} }}"), &format!("init {{ {plain} }}"));
}

#[track_caller]
fn same_formula(written: &str, plain: &str) {
    same(&format!("ltl {{ {written} }}"), &format!("ltl {{ {plain} }}"));
}

#[test]
fn shapes_tell_trees_apart() {
    assert_ne!(shape(parse("init { a - (b - c) }")), shape(parse("init { a - b - c }")));
    assert_ne!(shape(parse("init { a = 1 }")), shape(parse("init { b = 1 }")));
}

#[test]
fn operators_bind_as_in_c() {
    same_body(
        "a || b && c | d ^ e & f == g < h << i + j * -k",
        "a || (b && (c | (d ^ (e & (f == (g < (h << (i + (j * (-k))))))))))",
    );
    same_body("a - b - c; !a == b; !!a", "(a - b) - c; (!a) == b; !(!a)");
    same_body("x++; a[i].b--", "x = x + 1; a[i].b = a[i].b - 1");
    same_body(r"true; skip; false; 'a'; '\n'; 010", "1; 1; 0; 97; 10; 10");
    same_body("c!a(b, c); c?a(b, eval(c)); c?(a, -1); c??[a(b)]", "c!a, b, c; c?a, b, eval(c); c?a, -1; c??[a, b]");
}

#[test]
fn a_line_break_ends_a_statement_where_spin_ends_it() {
    same_body("x = a\n- b", "x = a; -b");
    same_body("x = a -\nb; x = (a\n- b)", "x = a - b; x = a - b");
    same_body("c\n!x; c!x\n(y); c?x\n(y)", "c; !x; c!x; y; c?x; y");
    same_body("x = a /*\n*/ - b", "x = a; -b");
    same_body("{ a } b; if :: else c fi\nd", "{ a }; b; if :: else -> c fi; d");
    same_body("{ a }\nunless\n{ b }", "{ a } unless { b }");
    same_body("for (i : 1 .. 2)\n{ a };; ->; L:", "for (i : 1..2) { a }; L: skip");
    same("int x = 1\n- 2\ntypedef T { bit a\nbit b }", "int x = 1 - 2; typedef T { bit a; bit b; };");
}

#[test]
fn macros_follow_c() {
    same("#define F(a, b) a + b\n#define G F\ninit { G((1 + 2), F(3,\n4)); F }", "init { (1 + 2) + 3 + 4; F }");
    same("#define x x + y\n#define y x\ninit { x }", "init { x + x }");
    same("#define f(a) a*g\n#define g(a) f(a)\ninit { f(2)(9) }", "init { 2*9*g }");
    same(
        "#define N 1\n#define J(a, b) a ## b\n#define K(a, b) J(a, b)\ninit { J(x, N); K(x, N); J(, y) }",
        "init { xN; x1; y }",
    );
    same("#define S(e) printf(#e)\ninit { S(a  + \"b\") }", r#"init { printf("a + \"b\"") }"#);
    same(
        "#define P(f, ...) printf(f, ## __VA_ARGS__)\ninit { P(\"\"); P(\"\", 1, 2) }",
        r#"init { printf(""); printf("", 1, 2) }"#,
    );
    same(
        "#define A a \\\n - b // c \\\n d\n#define E\ninit { A\nE -c; lo\\\nng; __LINE__ }",
        "init { a - b; -c; long; 7 }",
    );
    same("#define A 1\n#undef A\n#define B (x)\ninit { A; B }", "init { A; x }");
}

#[test]
fn conditionals_choose_one_branch() {
    for condition in
        ["defined N && defined(N) && !defined M", "N * 2 == 0x6 && 010 == 8L", "M ? 1/0 : 'a' == 97", "1 || 1/0"]
    {
        same(&format!("#define N 3\n#if {condition}\nbit a\n#else\nbit b\n#endif"), "bit a");
    }
    same("#if 0\n#if 1/0\n#else\nit's \"\n#bad\n#endif\n#elif 1\nbit a\n#elif 1/0\n#else\nbit b\n#endif", "bit a");
}

#[test]
fn files_are_read_as_users_save_them() {
    let bytes = b"\xef\xbb\xbf#define N \\ \r\n 2\r\n/* caf\xe9 */\r\ninit {\r\n x = N\r\n y++\r\n}\r\n";
    assert_eq!(shape(super::parse("m.pml", bytes, Path::new(""), &[], None)), shape(parse("init { x = 2; y++ }")));
}

#[test]
fn includes_are_found_from_the_including_file() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("lib")).unwrap();
    for (name, text) in
        [("lib/a.h", "#pragma once\n#include \"b.h\""), ("lib/b.h", "bit b"), ("loop.h", "#include \"loop.h\"")]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let parse_here = |text: &str| super::parse("m.pml", text.as_bytes(), folder.path(), &[], None);
    assert_eq!(shape(parse_here("#include \"lib/a.h\"\n#include \"lib/a.h\"\nbit c")), shape(parse("bit b; bit c")));
    assert!(parse_here("#include \"loop.h\"").unwrap_err().to_string().contains("loop.h:1:10: includes nest deeper"));
}

#[test]
fn options_define_macros_and_add_a_formula() {
    let defines = [("N".to_owned(), "3".to_owned()), ("M".to_owned(), "4".to_owned())];
    let program = super::parse(
        "m.pml",
        b"ltl a { M }\n#define M 5\nbit x[N]",
        Path::new(""),
        &defines,
        Some(super::Extra::Formula("[] M")),
    );
    assert_eq!(program.as_ref().unwrap().warnings[0].to_string(), "m.pml:2:9: this #define overrides -D M");
    let written = shape(parse("bit x[3]; ltl a { 4 } ltl added { [] 5 }"));
    assert_eq!(shape(program), written.replace("added", ""));
}

#[test]
fn inlines_substitute_tokens() {
    same("inline f(a, b) { a = b * 2\n-b }\ninit { L: f(x[1], y + 1) }", "init { L: { x[1] = y + 1 * 2; -y + 1 } }");
    same("inline f(a) { g(a.n) }\ninline g(a) { a++ }\ninit { f(r); f(s) }", "init { {{ r.n++ }}; {{ s.n++ }} }");
    same("inline f(a) { if :: return a + 1 fi }\ninit { x[i] = f(2) }", "init { { if :: x[i] = 2 + 1 fi } }");
}

#[test]
fn statements_point_into_the_inline_and_at_the_call_of_a_macro() {
    let program = parse("#define M(v) v = 0\ninline f(a) {\n a++; M(a) }\ninit { f(x) }").unwrap();
    let [Item::Process(init)] = &program.items[..] else { panic!() };
    let StatementKind::Block(inner) = &init.body.statements[0].kind else { panic!() };
    let place = |span| (program.sources.line(span), program.sources.text(span));
    assert_eq!(
        [init.body.statements[0].span, inner[0].span, inner[1].span].map(place),
        [(4, "f(x)"), (3, "a++"), (3, "M(a)")]
    );
}

#[test]
fn a_small_literal_select_is_one_choice() {
    same_body("select (x : 1 .. 2)", "if :: x = 1 :: x = 2 fi");
    for looping in ["select (x : 0 .. 33)", "select (x_y : 1 .. 2)", "select (x : (1) .. 2)", "f()"] {
        assert!(shape(parse(&format!("inline f() {{ select (x : 1 .. 2) }} init {{ {looping} }}"))).contains("Select"));
    }
}

#[test]
fn formulas_bind_as_in_spin() {
    same_formula(
        "[] a U b U c && <> d || X e -> f <-> [] g",
        "(((((([] a) U b) U c) && (<> d)) || (X e)) -> f) <-> ([] g)",
    );
    same_formula("always eventually next a until b stronguntil c", "[]<> X a U b U c");
    same_formula(
        r"(a weakuntil b) /\ (c release d) \/ e implies X f equivalent g",
        "(a W b) && (c V d) || e -> X f <-> g",
    );
    same_formula("(a & X b) | c", "(a && X b) || c");
    same_formula("[] x + 1 > 2 && ![] { y }", "([] ((x + 1) > 2)) && (!([] y))");
    same_formula("[] (a -> b) U (a <-> b)", "[] (!a || b) U (!a == !b)");
    same("ltl { [] p[1]:x > p@L }\nproctype p() { L: U = X }", "proctype p() { L: U = X }\nltl { [] (p[1]:x > p@L) }");
}

const WHOLE_LANGUAGE: &str = r#"
mtype = { a, b c }; mtype:set { d }
typedef T { unsigned u : 3 = 1 ; mtype:set s[2] }
hidden T t[2]; local short l = -1; show pid cells[2] = { 1, 2 }
chan q = [1] of { mtype:set, T, chan }
active [2] D_proctype p(byte x, y; chan z) priority 2 provided (l < 1) {
    xr q; xs z, q
    end: do :: q??<a, _, -1> :: q!!1 :: q?[x] && nfull(q) || len(q) > 0 -> break :: else -> goto end od
    atomic { d_step { x = (timeout -> np_ : get_priority(0)) } } unless { enabled(1) + pc_value(1) }
    for (x in cells) { printf("%d\n", x); printm(a); set_priority(_pid, 1); assert x }
}
init priority 1 { run p(1, 2, q) priority 3 }
never n { p[0]@end && p:x }
notrace { q?a }
"#;

#[test]
fn errors_name_their_place_and_cause() {
    assert_eq!(parse(WHOLE_LANGUAGE).unwrap().items.len(), 11);
    let cases = [
        ("init {\n if\n :: x++\n}", "4:1: expected `fi`, found `}`"),
        ("init { a\nactive proctype p() { b }", "2:1: expected `}`, found the keyword `active`"),
        ("init { a = 1 b = 2 }", "1:14: expected `;`, found `b`"),
        ("init { }", "1:8: expected a statement, found `}`"),
        ("init { a", "1:9: expected `}`, found the end of the text"),
        ("byte len", "1:6: expected a name, found the keyword `len`"),
        ("Point p", "1:1: `Point` is not a type that is defined above"),
        ("init { f(1) }", "1:8: `f` is not an `inline` or a macro that is defined above"),
        ("init { x = 0x10 }", "1:12: `0x10` is not a decimal number"),
        ("int x = 4294967296", "1:9: `4294967296` does not fit in 32 bits"),
        ("init { printf(\"a) }", "1:15: this string is not closed on its line"),
        ("init { x = c_expr { 1 } }", "1:12: embedded C (`c_expr`) is not supported"),
        ("c_decl { int x; }", "1:1: embedded C (`c_decl`) is not supported"),
        ("inline f() { g() } inline g() { f() } init { f() }", "1:33: the inline `f` calls itself"),
        ("inline f(a) { a++ } init { f() }", "1:28: the inline `f` takes 1 argument(s), not 0"),
        ("inline f() { return 1 } init { f() }", "1:14: `return` needs an inline whose call is assigned"),
        ("#define B = =\ninit { x B }", "2:10: expected an expression, found `=`"),
        ("#define F(a) a\nF(1, 2)", "2:1: the macro `F` takes 1 argument(s), not 2"),
        ("#ifdef A\nbit a", "1:2: this conditional has no #endif"),
        ("#if 1 +\n#endif", "1:8: in #if: the line ends early"),
        ("#error too  few", "1:2: #error too few"),
        ("#include \"absent.h\"", "1:10: cannot include absent.h"),
        ("bit a /* b", "1:7: this comment is never closed"),
        ("ltl { (<> a) + 1 }", "1:7: a temporal formula has no value"),
        ("b\0i\0t\0", "1:1: the file holds NUL bytes"),
    ];
    for (text, expected) in cases {
        let found = parse(text).unwrap_err().to_string();
        assert!(found.starts_with(&format!("m.pml:{expected}")), "{text}\n{found}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let (deep, long) = (MAX_NESTING as usize + 1, MAX_EXPRESSION_HEIGHT as usize + 1);
    let doubling = |line: fn(usize) -> String| (1..40).map(line).collect::<String>();
    let wide = "+x".repeat(1000);
    let cases = [
        format!("init {{ {}1 }}", "(".repeat(deep)),
        format!("init {{ {}1 }}", "- ".repeat(deep)),
        format!("init {}", "{".repeat(deep)),
        format!("ltl {{ {}a }}", "[]".repeat(deep)),
        format!("#if {}", "(".repeat(deep + 1)),
        format!("#define F(a) a\n{}1{}", "F(".repeat(deep), ")".repeat(deep)),
        format!("init {{ 1{} }}", "+1".repeat(long)),
        format!("init {{ a[1{0}]{0} }}", "+1".repeat(long / 2 + 1)),
        format!("#define m0 {wide}\n{} m39", doubling(|n| format!("#define m{n} m{0} m{0}\n", n - 1))),
        format!(
            "inline f0(a) {{ a }} {} init {{ f39(1) }}",
            doubling(|n| format!("inline f{n}(a) {{ f{}((a+a)) }}", n - 1))
        ),
    ];
    let check =
        move || cases.iter().for_each(|text| assert!(parse(text).unwrap_err().message.contains("the limit of")));
    std::thread::Builder::new().stack_size(256 << 20).spawn(check).unwrap().join().unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn damaged_text_gives_a_tree_or_a_position(start in 0..900_usize, length in 0..12_usize, from in 0..900_usize) {
        let text = format!("#define F(a, ...) a ## 1\n#if F(0) > 1 ? 2 : 'a'\n#endif\ninline f(a) {{ return a }}\nltl {{ [] a U b }}{WHOLE_LANGUAGE}");
        let [start, from] = [start, from].map(|at| at % (text.len() - 12));
        let damaged = [&text[..start], &text[from..from + length / 2], &text[start + length..]].concat();
        for text in [&damaged, &damaged[..start]] {
            prop_assert!(parse(text).err().is_none_or(|error| error.position.is_some()));
        }
    }
}

#[test]
fn conditions_follow_c_on_characters_and_unsigned_numbers() {
    let conditions = [
        r"!'\0' && '\101' == 65 && '\x41' == 'A' && '\a' == 7 && '\\' == 92 && '\'' == 39 && '\377' == -1",
        "-1 > 0u && -1 < 0 && -1 > 0UL && 0xffffffffffffffff > 0 && 18446744073709551615u == -1",
        "-2 / 2u == 0x7fffffffffffffff && -7 / 2 == -3 && -1 % 10u == 5 && 0u - 1 > 0 && ~0u > 0 && -1u > 0",
        "(1 ? -1 : 0u) > 0 && (0u < 1) - 2 < 0 && !0u - 2 < 0 && (1u && 1) - 2 < 0",
        "-1 >> 1u < 0 && -1u >> 63 == 1 && 1 << 64 == 0 && -8 >> 70 == -1 && 4 << -1 == 2",
    ];
    for condition in conditions {
        same(&format!("#if {condition}\nbit a\n#else\nbit b\n#endif"), "bit a");
    }
    same_body(r"'\0'", "48");
    assert!(parse(r"init { '\101' }").unwrap_err().to_string().contains("one character"));
}

#[test]
fn spins_lenient_forms_are_read() {
    same_body("a --> b; c-->d; e--->f", "a -> b; c -> d; e--; f");
    let inline = "inline f() { return 1 } inline g() { a }";
    same(
        &format!("{inline} init {{ g() x = f() b unless g() c }}"),
        &format!("{inline} init {{ g(); x = f(); b unless g(); c }}"),
    );
    let records = "typedef T { bit a } T t = false; init { T u[2] = 255 }";
    same(records, "typedef T { bit a } T t; init { T u[2] }");
    let warnings = parse(records).unwrap().warnings;
    assert!(matches!(&warnings[..], [only] if only.to_string().contains("m.pml:1:50")), "{warnings:?}");
}

#[test]
fn a_define_is_unused_if_no_source_has_its_name() {
    let text = "/* NOTE */\n#if 0\n#ifdef SKIPPED\n#endif\n#endif\n#define OPTION(n) OPT_ ## n\n\
        #ifdef ASYMMETRIC\n#endif\nbyte n = OPTION(1), m = SIZE\n#ifndef N\n#endif";
    let defines = ["SKIPPED", "OPT_1", "SIZE", "BASE", "LIMIT", "ASYMETRIC", "size", "K", "NOTE"]
        .map(|name| (name.to_owned(), if name == "SIZE" { "BASE + 1" } else { "1" }.to_owned()));
    let tree =
        super::parse("m.pml", text.as_bytes(), Path::new(""), &defines, Some(super::Extra::Formula("[] (n < LIMIT)")))
            .unwrap();
    let unused = Vec::from_iter(tree.unused_defines.iter().map(|it| (&*it.name, it.nearest.as_deref().unwrap())));
    assert_eq!(unused[..3], [("ASYMETRIC", "ASYMMETRIC"), ("size", "SIZE"), ("K", "N")]);
    assert!(matches!(unused[3..], [("NOTE", _)]));
    let tree =
        super::parse("m.pml", b"bit ready", Path::new(""), &[("bits".to_owned(), "1".to_owned())], None).unwrap();
    assert_eq!(tree.unused_defines[0].nearest.as_deref(), Some("ready"), "a keyword is no name");
}

#[test]
fn macros_that_are_integers_have_their_values() {
    let text = "#define BAD TWICE(1, 2)\n#define N 010\n#define TWICE(x) (2 * (x))\n#define M TWICE(N) - 1\n\
        #define ON (N > 3 -> true : 7)\n#define EMPTY\n#define VARIABLE x + 1\n#define TWO 1 2\n#define FAILS 1 / 0\n\
        #define GONE 1\n#undef GONE";
    let constants = parse(text).unwrap().constants;
    assert_eq!(
        Vec::from_iter(constants.iter().map(|(name, &value)| (&**name, value))),
        [("M", 19), ("N", 10), ("ON", 1)]
    );
}

use proptest::prelude::*;

use super::Regexp;

fn matches(pattern: &str, text: &str) -> bool {
    Regexp::new(pattern).unwrap().is_match(text.as_bytes())
}

#[test]
fn matches_whole_labels() {
    for (pattern, yes, no) in [
        ("r1(.*", "r1(d1)", "xr1(d1)"),
        ("a|b+?{1}", "a|b+?{1}", "a"),
        (r"\(.*\) !\1", "ab !ab", "ab !a"),
        (r"\(ab\)\{2,3\}", "ababab", "ab"),
        (r"a\{2,\}", "aaaa", "a"),
        ("[]a-c[:digit:]-]*", "]b7-", "d"),
        ("[^a]", "é", "a"),
        (r"link\[2\]!.", "link[2]!é", "link2!1"),
        ("^*a$", "*a", "a"),
        ("a^b$c", "a^b$c", "abc"),
        (r"\(a*\)*b", "aab", &"a".repeat(200)),
    ] {
        assert!(matches(pattern, yes) && !matches(pattern, no), "{pattern}");
    }
    assert!(Regexp::new("a.b").unwrap().is_match(b"a\xe9b"));
}

#[test]
fn expands_groups() {
    let captures = Regexp::new(r"\(.*\) !\([0-9]*\)").unwrap().captures(b"G !1 !23").unwrap();
    assert_eq!(captures.expand(br"\2:\1\\"), br"23:G !1\");
}

#[test]
fn faults_have_an_offset() {
    for (pattern, offset) in [
        (r"a\(b", 1),
        (r"ab\)", 2),
        ("a[b", 1),
        (r"a\1", 1),
        (r"a\|b", 1),
        (r"a\{3,2\}", 3),
        (r"a\{99999\}", 1),
        ("\\", 1),
    ] {
        assert_eq!(Regexp::new(pattern).unwrap_err().offset, offset, "{pattern}");
    }
}

proptest! {
    #[test]
    fn agrees_with_the_regex_crate(pattern in r"([ab.]\*?|\(([ab.]\*?){1,3}\)(\*|\{1,2\})?){0,4}", text in "[ab]{0,6}") {
        let basic = ["(", ")", "{", "}"].iter().fold(pattern.clone(), |text, c| text.replace(c, &format!(r"\{c}")));
        prop_assert_eq!(matches(&basic, &text), regex::Regex::new(&format!("^{pattern}$")).unwrap().is_match(&text));
    }

    #[test]
    fn an_escaped_text_matches_itself(text in "[ -~]{0,8}") {
        prop_assert!(Regexp::new(Regexp::escape(text.as_bytes())).unwrap().is_match(text.as_bytes()));
    }
}

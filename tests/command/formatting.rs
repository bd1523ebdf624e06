//! `mnc fmt`. `tests/differential/formatting.rs` checks that it keeps every program's meaning.

use std::fs;
use std::os::unix::fs::symlink;

use crate::folder::{Finished, Folder};

const UNTIDY: &str = "calc::lambda_flow f( x ){x  relu y=;}return y\n";
const TIDY: &str = "calc::lambda_flow f(x) {\n    x relu y =\n} return y;\n";

#[test]
fn the_style() {
    let folder = Folder::new();
    folder.write(
        "p.mnd",
        r#"

# The top.
mnd::quantmax = 100 ; mnd::quantmin= -100
mnd::quantres =2 # two places
use std :: nn
device::my-box{host=127.0.0.1,port = 4780;pass=env( "PASS" ) # not here
}
in::x:[ ?,2 ]in -1.0 .. 1.0=csv( ) ;   # supplied
const::w=[[1,-20],   # first
[300,4]]
in::longer_name = dqt("a.dqt","w") # aligned
tensor::pack("a", "b", bits = 8)
@unroll(2) calc::lambda_flow f(x,{axis : 1,hi ?})
{

  # Why.
  @clock(1): x{axis:axis}tensor_sum a=;a 1 add b ,c=


  repeat (3): a w.layer.0 add a = ; end
  @clock(2):
  @device( my-box ) a {
  lo: 0,
  hi: hi,
  } clip y =
  # Last.

}
return y,
  c
calc::ml::kmeans fit(X) { k: 2 } return model
return( y  {axis:0} tensor_sum )
# The end."#,
    );
    folder.run("mnc fmt p.mnd").succeeds();
    insta::assert_snapshot!(folder.read("p.mnd"), @r#"
    # The top.
    mnd::quantmax=100; mnd::quantmin=-100;
    mnd::quantres=2;  # two places
    use std::nn;

    device::my-box {
        host = 127.0.0.1;
        port = 4780;
        pass = env("PASS");  # not here
    }

    in::x: [?, 2] in -1.0..1.0 = csv();  # supplied
    const::w = [[  1, -20],              # first
                [300,   4]];
    in::longer_name = dqt("a.dqt", "w");  # aligned
    tensor::pack("a", "b", bits=8);

    @unroll(2)
    calc::lambda_flow f(x, {axis: 1, hi?}) {
        # Why.
        @clock(1):
            x {axis: axis} tensor_sum a =
            a 1 add b, c =

            repeat(3):
                a w.layer.0 add a =
            end
        @clock(2):
            @device(my-box)
            a {
                lo: 0,
                hi: hi,
            } clip y =
        # Last.
    } return y,
        c;

    calc::ml::kmeans fit(X) {k: 2} return model;

    return(y {axis:0} tensor_sum)
    # The end.
    "#);
}

#[test]
fn check_lists_what_would_change_and_changes_nothing() {
    let folder = Folder::new();
    for (name, text) in
        [("a.mnd", TIDY), ("lib/b.mnd", UNTIDY), (".hidden/c.mnd", UNTIDY), ("d.txt", UNTIDY)]
    {
        folder.write(name, text);
    }
    let checked = folder.run("mnc fmt --check .");
    assert_eq!(checked.stdout, "./lib/b.mnd\n");
    checked.fails(1, "would change 1 file");
    assert_eq!(folder.read("lib/b.mnd"), UNTIDY);
    let written = || fs::metadata(folder.path("a.mnd")).unwrap().modified().unwrap();
    let before = written();
    folder.run("mnc fmt .").succeeds();
    assert_eq!([folder.read("lib/b.mnd"), folder.read("d.txt")], [TIDY, UNTIDY]);
    assert_eq!((folder.run("mnc fmt --check .").succeeds(), written()), (String::new(), before));
}

#[test]
fn a_file_that_would_lose_anything_is_left_and_the_others_are_formatted() {
    let folder = Folder::new();
    let latin = [b"# caf\xe9\n", UNTIDY.as_bytes()].concat();
    for (bytes, saying) in [
        (&latin[..], "bad.mnd is not UTF-8"),
        (b"calc::lambda_flow f( x ) { x ( y = }", "bad.mnd:1:30: error[EPARSE]"),
        (b"in::x  = [[1], [2, 3]]", "does not parse"),
    ] {
        folder.write("bad.mnd", bytes);
        folder.write("good.mnd", UNTIDY);
        folder.run("mnc fmt bad.mnd good.mnd").fails(1, saying);
        assert_eq!(
            (fs::read(folder.path("bad.mnd")).unwrap(), folder.read("good.mnd")),
            (bytes.into(), TIDY.into())
        );
    }
    folder.run("mnc fmt absent.mnd").fails(2, "cannot read absent.mnd");
}

#[test]
fn a_file_gives_the_same_however_it_was_saved() {
    let folder = Folder::new();
    let marked = format!("\u{feff}{UNTIDY}");
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    symlink("p.mnd", folder.path("link.mnd")).unwrap();
    for bytes in [TIDY.replace('\n', "\r\n").into_bytes(), marked.into_bytes(), wide] {
        folder.write("p.mnd", bytes);
        let piped = Finished::of(
            folder.command("mnc fmt -").stdin(fs::File::open(folder.path("p.mnd")).unwrap()),
        );
        assert_eq!(piped.succeeds(), TIDY);
        folder.run("mnc fmt link.mnd").succeeds();
        assert!(folder.read("p.mnd") == TIDY && folder.path("link.mnd").is_symlink());
    }
}

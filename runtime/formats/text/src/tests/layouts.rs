//! What surrounds the numbers in the tables that pandas, Polars, R and spreadsheets write.

use super::csv::{assert_reads, read};
use super::*;

const TABLE: [i32; 4] = [150, 200, 325, -400];

#[track_caller]
fn assert_noted(file: &str, selector: &str, words: &str) {
    let notes = read(file, selector).unwrap().notes.join("\n");
    assert!(notes.contains(words), "{file:?}: {notes}");
}

#[test]
fn an_index_is_left_out() {
    for file in [
        ",a,b\n0,1.5,2\n1,3.25,-4\n",
        ",a,b\n7,1.5,2\n3,3.25,-4\n",
        ";a;b\r\n0;1,5;2\r\n1;3,25;-4\r\n",
        "\ta\tb\n0\t1.5\t2\n1\t3.25\t-4\n",
        "\"\",\"a\",\"b\"\n\"1\",1.5,2\n\"2\",3.25,-4\n",
        ",a,b\n2024-01-01 10:00:00,1.5,2\n2024-01-02 10:00:00,3.25,-4\n",
        ",,a,b\nx,0,1.5,2\nx,1,3.25,-4\n",
        "Unnamed: 0,a,b\n0,1.5,2\n1,3.25,-4\n",
        ",Unnamed: 0.1,Unnamed: 0,a,b\n0,0,0,1.5,2\n1,1,1,3.25,-4\n",
        "a,b,\n1.5,2,0\n3.25,-4,1\n",
        "a,b,__index_level_0__\n1.5,2,0\n3.25,-4,2\n",
        ",0,1\n0,1.5,2\n1,3.25,-4\n",
        ",2,5\n0,1.5,2\n1,3.25,-4\n",
        ",10,20\nx,1.5,2\ny,3.25,-4\n",
        ",a,a\n,sum,mean\n0,1.5,2\n1,3.25,-4\n",
        ",a,a\n,sum,mean\nk,,\n8,1.5,2\n9,3.25,-4\n",
        ",,a,b\n,,sum,sum\nk,m,,\n8,x,1.5,2\n9,y,3.25,-4\n",
        ",v,v\nyear,2019,2020\nk,,\nx,1.5,2\ny,3.25,-4\n",
    ] {
        assert_reads(file, "", 2, &TABLE);
        assert_noted(file, "", "an index of the rows, skipped");
    }
    assert_reads(",0\n0,5\n1,6\n", "", 1, &[500, 600]);
    let long = String::from_iter((0..500).map(|row| format!("{row},7\n")));
    assert_reads(format!(",a\n{long}"), "", 1, &[700; 500]);
}

#[test]
fn an_index_can_be_selected_and_is_not_guessed() {
    assert_reads(",a\n3,5\n", "1,a", 2, &[300, 500]);
    assert_reads(",a,a\n,sum,mean\nk,,\n8,1,2\n", "a.mean,k", 2, &[200, 800]);
    assert_reads("id,a\n0,5\n1,6\n", "", 2, &[0, 500, 100, 600]);
    assert_refused(
        read(",a\n1.5,2\n", ""),
        "'1.5' at line 2, column 1 is in a column with no name",
    );
    assert_refused(read(",a,b\nx,1,2\ny,,\nz,3,4\n", ""), "empty cell at line 3, column 2");
    assert_refused(read(",a\nx,oops\ny,1\n", ""), "'oops' at line 2, column 2");
}

#[test]
fn a_numbered_header_is_told_from_data_by_the_rows_below() {
    for file in ["0,1\n1.5,2\n3.25,-4\n", "0;1\n1,5;2,0\n3,25;-4,0\n", "0,y\n1.5,2\n3.25,-4\n"] {
        assert_reads(file, "", 2, &TABLE);
    }
    assert_reads("0,1,2\n1.5,2,3\n4,5,6\n", "1", 1, &[150, 400]);
    assert_reads("0,1\nTrue,False\n", "", 2, &[100, 0]);
    assert_reads("0\n1.5\n2.0\n", "", 1, &[150, 200]);
    assert_reads("city,1,2,3\nLima,1.5,2.5,3.5\n", "2", 1, &[150]);
    for (file, selector, data) in [
        ("0,1,2\n3,4,5\n", "2", [100, 400].as_slice()),
        ("0,1\n0.5,1.25\n1,2\n", "2", &[100, 125, 200]),
        ("0\n0.25\n0.5\n", "", &[0, 25, 50]),
        ("0,1,oak\n5,3,elm\n", "2", &[100, 300]),
    ] {
        assert_reads(file, selector, 1, data);
        assert_noted(file, selector, "line 1 counts from 0 and is read as data");
    }
    assert_reads("0.0,1.0\n1.5,2.5\n", "2", 1, &[100, 250]);
    assert_reads("# t,y\n0,1\n1.5,2.5\n", "y", 1, &[100, 250]);
    assert_reads("0,1,2,oak\n5,3,4,oak\n", "2", 1, &[100, 300]);
    assert_reads("Ada,2019,2020\nBen,2015,2022\n", "2", 1, &[201_900, 201_500]);
}

#[test]
fn a_mistake_in_the_first_row_does_not_make_it_a_header() {
    for (file, selector) in [
        ("1.5,2x\n3,4\n", ""),
        ("1O,2\n3,4\n", ""),
        ("1.5,oops\n3,4\n", ""),
        ("about 1.5,2\n3,4\n", ""),
        ("0,1,2x\n3,4,5\n", ""),
        ("1..5\n2\n", ""),
        ("Ada,1.5,oops\nBen,2,3\n", "2"),
    ] {
        assert_refused(read(file, selector), "may be a header, or data with a mistake");
    }
    assert_refused(read("Ada,NA\nBen,5\n", "2"), "'NA' at line 1, column 2");
    assert_reads("nm,400.5,401\n1,2,3\n", "", 3, &[100, 200, 300]);
}

#[test]
fn booleans_are_read_in_a_column_of_their_own() {
    for [no, yes] in [
        ["False", "True"],
        ["false", "true"],
        ["FALSE", "TRUE"],
        ["f", "t"],
        ["No", "Yes"],
        ["FALSCH", "WAHR"],
        ["FALSO", "VERO"],
        ["0", "True"],
    ] {
        for header in ["", "a,b\n"] {
            assert_reads(format!("{header}{no},2\n{yes},3\n"), "", 2, &[0, 200, 100, 300]);
        }
    }
    assert_reads("True,False\nFalse,True\n", "", 2, &[100, 0, 0, 100]);
    assert_reads("True\nFalse\n", "", 1, &[100, 0]);
    assert_reads("Ada,True\nBen,False\n", "2", 1, &[100, 0]);
    assert_reads("k,False,True\nx,1,0\n", "True,False", 2, &[0, 100]);
    assert_refused(read("a\n1.5\nno\n", ""), "'no' at line 3");
    assert_refused(read("sex,a\nF,1\nF,2\n", ""), "'F' at line 2");
    assert_refused(read("a,b\nTrue,1\n,2\n", ""), "empty cell at line 3");
}

#[test]
fn details_margins_and_group_names_are_skipped() {
    for file in [
        "Report,Sales\nExported,1 May\n\na,b\n1.5,2\n3.25,-4\n",
        ",Report,\n,,\n,a,b\n,1.5,2\n,3.25,-4\n",
        "a,,b\n1.5,,2\n3.25,,-4\n",
        "Sizes,\na,b\n1.5,2\n3.25,-4\n",
        "a|b\n1.5|2\n3.25|-4\n",
    ] {
        assert_reads(file, "", 2, &TABLE);
        assert_reads(file, "a,b", 2, &TABLE);
    }
    assert_reads("Year,2024\nid,a,b\n1,1.5,2\n2,3.25,-4\n", "a,b", 2, &TABLE);
    assert_reads("Who,,Sizes\nid,a,b\n1,1.5,2\n2,3.25,-4\n", "a,b", 2, &TABLE);
    assert_refused(read("a,b\n-,-\n1,2\n", ""), "if this line holds units, remove it");
    assert_reads("Report\n\nmass\n1\n", "mass", 1, &[100]);
    assert_reads("\ta,b\n\t1,2\n", "", 2, &[100, 200]);
    assert_refused(read("n,a\nx,1\ny,2\n\nn,a\nx,3\n", "a"), "'a' at line 5");
    assert_reads("a;b\n1\u{a0}234,5;-12\u{202f}000\n", "", 2, &[123_450, -1_200_000]);
}

#[test]
fn a_row_of_totals_is_skipped() {
    let rows = "n,a,b\nx,1.5,2\ny,3.25,-4\n";
    for total in ["Total,4.75,-2", "Grand Total:,4.75,", "All,4.75,-2", "Summe,4.76,-2\n,,\n"] {
        assert_reads(format!("{rows}{total}"), "a,b", 2, &TABLE);
        assert_noted(&format!("{rows}{total}"), "b", "line 4 holds totals, skipped");
    }
    assert_reads("id,a\n1,5\n2,6\nTotal,11\n", "", 2, &[100, 500, 200, 600]);
    assert_reads("n,a\nx,1.25\ny,2\nz,14\n,17.25\n", "a", 1, &[125, 200, 1400]);
    assert_reads("n,sex,a\nx,All,1\ny,All,2\nTotal,All,3\n", "a", 1, &[100, 200]);
    assert_reads("n,a\nx,33\ny,33\nz,33\nTotal,100\n", "a", 1, &[3300; 3]);
    for rows in [99, 100, 30_000] {
        let file = format!("n,a\n{}Total,{}\n\n", "x,2\n".repeat(rows), 2 * rows);
        assert_reads(file, "a", 1, &vec![200; rows]);
    }
}

#[test]
fn a_last_row_that_is_no_evident_total_is_data_or_refused() {
    assert_reads("a,b\n0,0\n0,1\n1,0\n1,1\n", "a", 1, &[0, 0, 100, 100]);
    assert_reads("n,a\nx,1\nTotal,1\ny,2\nTotal,2\n", "a", 1, &[100, 100, 200, 200]);
    assert_reads("n,a\nx,1\ny,2\nTotal Oil,9\n", "a", 1, &[100, 200, 900]);
    assert_noted("a\n1\n2\n3\n6\n", "", "if it is a total, remove it");
    let sums = "1.25,7\n2.5,8\n3.75,9\n7.5,24\n";
    assert_eq!(read(sums, "").unwrap().tensor.shape(), [4, 2]);
    assert_refused(read(format!("a,b\n{sums}"), ""), "line 5 is the sum of the rows above it");
    assert_refused(read("n,a\nx,1\ny,2\nTotal,1.5\n", "a"), "line 4 is labelled as a total");
}

#[test]
fn a_label_that_rows_above_have_marks_no_total() {
    let file = "region,sex,cases,new\nN,All,50,1\nS,All,70,0\nE,All,20,0\nW,All,35,1\n";
    assert_reads(file, "cases,new", 2, &[5000, 100, 7000, 0, 2000, 0, 3500, 100]);
    for label in ["All", "Total cases", "Total"] {
        let file =
            format!("k,z\n{}{label},0.5\n", format!("{label},1.5\n{label},-1.5\n").repeat(500));
        assert_eq!(read(file, "z").unwrap().tensor.shape(), [1001, 1], "{label}");
    }
}

#[test]
fn a_sum_that_may_be_chance_drops_no_row() {
    let plans = |last: &str| format!("plan,price,seats\nBasic,10,1\nPlus,20,1\n{last}\n");
    assert_reads(plans("All,25,2"), "price", 1, &[1000, 2000, 2500]);
    assert_refused(read(plans("Total,25,2"), "price"), "holds only some columns' sums");
    assert_refused(read(plans("All,30,2"), "price"), "line 4 is the sum of the rows above it");
    let cancelling = "k,z\nx,1000.5\ny,-1000.25\nTotal,7.5\n";
    assert_refused(read(cancelling, "z"), "holds no column's sum");
    assert_reads("q,note\n1,x\n2,y\n3,z\n6,\n", "q", 1, &[100, 200, 300, 600]);
    assert_refused(read("n,a\nx,1\ny,2\nz,4\n,7\n", "a"), "line 5 is the sum");
}

#[test]
fn an_empty_line_within_a_single_column_may_be_a_missing_value() {
    let long = format!("{}\n2\n", "1\n".repeat(50_000));
    for (file, line) in
        [("v\n1.5\n\n3.0\n", 3), ("1\n2\n\n3\n", 3), ("v\n\n1\n\n2\n\n\n\n3\n", 8), (&long, 50_001)]
    {
        assert_refused(read(file, ""), &format!("line {line} is empty, and in a single column"));
    }
    for file in ["\n\nv\n1\n2\n4\n\n\n", "v\n\n1\n2\n4\n", "v\r\r\n1\r\r\n2\r\r\n4\r\r\n"] {
        assert_reads(file, "", 1, &[100, 200, 400]);
    }
}

#[test]
fn rising_whole_numbers_above_long_fractions_are_a_header() {
    let (a, b) = ("1.1839019117100198", "-0.25190324");
    assert_reads(format!("0\n{a}\n{b}\n"), "", 1, &[118, -25]);
    assert_reads(format!("1,2\n{a},{b}\n"), "", 2, &[118, -25]);
    assert_reads(format!("0,2,3\n{a},{b},0.5\n"), "", 3, &[118, -25, 50]);
    assert_reads(format!("1,2\n{a},{b}\n3,{b}\n"), "1", 1, &[100, 118, 300]);
    assert_reads(format!("2,1\n{a},{b}\n"), "1", 1, &[200, 118]);
    for (file, data) in [("1,2\n1.5,2.5\n", [100, 150]), (&format!("1\n{a}\n"), [100, 118])] {
        assert_reads(file, "1", 1, &data);
        assert_noted(file, "1", "if it is a header, give the columns names");
    }
    let times = "0\n0.1428571\n0.2857143\n0.4285714\n0.5714286\n";
    for file in [times, &format!("1,2\n{}", "1.5,2.5\n".repeat(10))] {
        assert_refused(read(file, ""), "it may number the columns or be data");
    }
}

#[test]
fn a_row_whose_label_starts_with_a_hash_is_not_lost() {
    for file in [
        "#ff0000,1,2\n#00ff00,3,4\nblue,5,6\n",
        "# colours\n#ff0000,1,2\n#00ff00,3,4\n#0000ff,5,6\n",
        "#name,a,b\n#17,1,2\n#18,3,4\nother,5,6\n",
        "# old\n# red,0,0\n# blue,0,0\nx,1,2\ny,3,4\nz,5,6\n",
        "#land,2019,2020\nx,1,2\ny,3,4\nz,5,6\n",
    ] {
        assert_reads(file, "2,3", 2, &[100, 200, 300, 400, 500, 600]);
    }
    assert_refused(read("#red,1,2\nblue,5,6\n", "2,3"), "may start a comment or a row of data");
    assert_noted("# red,1,2\nblue,5,6\n", "2,3", "although 2 of its cells hold a number");
}

#[test]
fn an_empty_cell_of_a_single_column_is_refused() {
    assert_refused(read("a\n1\n\"\"\n2\n", ""), "empty cell at line 3");
    assert_refused(read("a\n\"\"\n2\n", ""), "empty cell at line 2");
    assert_refused(read("a\n1\n\"\"\n", ""), "empty cell at line 3");
    assert_eq!(read("1\n\n2\n", "").unwrap().notes, ["1 empty row(s) skipped"]);
}

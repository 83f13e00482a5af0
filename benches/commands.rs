//! Times every command on each input, as a process and as library calls, and prints a Markdown table.
//!
//!     cargo bench --bench commands -- INPUT...
//!
//! A cell has the milliseconds of the command and of the library, and the command's peak megabytes.
//! A dash is a command with nothing to say about that input. It needs GNU time.

use anyhow::Result;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use vmrec::analysis::{self, Budgets, Check, Diff, Mmu, Pauses, Profile, Tree, TreeOptions, Why};
use vmrec::edit::{self, Cut, Edited, Output, Verification};
use vmrec::export::{self, Destination, Format};
use vmrec::import::Detail;
use vmrec::input::{self, open};
use vmrec::read::Reader;
use vmrec::report::events::{PrintOptions, Printer, Summary, TypeList};
use vmrec::report::html::Report;
use vmrec::timeline::{Load, Timeline, gc::GcTimeline};

/// A run that is slower than this is not repeated.
const SLOW: Duration = Duration::from_secs(1);

/// Does what a command does, from an input to an output.
type Call = fn(&Path, &Path) -> Result<()>;

const COMMANDS: &[(&str, Call)] = &[
    ("summary", |file, _| show(Summary::of(&mut open(file)?)?)),
    ("metadata", |file, _| show(TypeList::of(&mut open(file)?)?.display(&<_>::default()))),
    ("print", |file, _| print(file)),
    ("verify", |file, _| show(Verification::of(String::new(), &mut open(file)?)?)),
    ("pauses", |file, _| show(Pauses::of(&pauses(file)?, &<_>::default(), <_>::default())?)),
    ("mmu", |file, _| show(Mmu::of(&pauses(file)?, &<_>::default(), &[])?)),
    ("gc", |file, _| show(analysis::gc::Gc::of(&collections(file, &Load::pauses())?)?)),
    ("why", |file, _| show(Why::of(&Timeline::open(file, &Load::why())?, None, <_>::default())?)),
    ("tree", |file, _| tree(file)),
    ("check --max-pause 1s", |file, _| check(file, "max-pause = '1s'")),
    ("diff IN", |file, _| show(Diff::of(&profile(file)?, &profile(file)?, Diff::TOLERANCE)?)),
    ("report -o OUT", report),
    ("cut --to 1s -o OUT", cut),
    ("merge -o OUT", |file, out| rewrite(file, out, |from, to| edit::merge(from, to))),
    ("repair -o OUT", |file, out| rewrite(file, out, |from, to| edit::repair(from, to))),
    ("export --to folded -o OUT", |file, out| export(file, out, Format::Folded)),
    ("export --to pprof -o OUT", |file, out| export(file, out, Format::Pprof)),
    ("export --to perfetto -o OUT", |file, out| export(file, out, Format::Perfetto)),
];

fn main() -> Result<()> {
    let files: Vec<PathBuf> =
        std::env::args().skip(1).filter(|it| !it.starts_with("--")).map(Into::into).collect();
    print!("| Command |");
    for file in &files {
        let name = file.file_name().unwrap_or_default().display();
        print!(" `{name}`, {} |", vmrec::text::Size(file.metadata()?.len()));
    }
    println!("\n|---|{}", "--:|".repeat(files.len()));
    for &(words, call) in COMMANDS {
        print!("| `{}` |", words.trim_end_matches(" -o OUT").trim_end_matches(" IN"));
        for file in &files {
            print!(" {} |", cell(words, call, file)?);
        }
        println!();
    }
    Ok(())
}

fn cell(words: &str, call: Call, file: &Path) -> Result<String> {
    io::copy(&mut std::fs::File::open(file)?, &mut io::sink())?; // Into the page cache.
    let (command, kibibytes) = best(|out| process(words, file, out))?;
    let Some(kibibytes) = kibibytes else { return Ok("-".into()) };
    let (library, ()) = best(|out| call(file, out))?;
    let [command, library] = [command, library].map(|time| match time.as_secs_f64() * 1e3 {
        millis @ ..10.0 => format!("{millis:.1}"),
        millis => format!("{millis:.0}"),
    });
    Ok(format!("{command} / {library} ({})", kibibytes * 1024 / 1_000_000))
}

/// The fastest of three runs, each with a path for its output.
fn best<T>(mut run: impl FnMut(&Path) -> Result<T>) -> Result<(Duration, T)> {
    let mut runs = Vec::new();
    while runs.len() < 3 && runs.iter().all(|&(time, _)| time < SLOW) {
        let folder = tempfile::tempdir()?;
        let start = Instant::now();
        let result = run(&folder.path().join("out"))?;
        runs.push((start.elapsed(), result));
    }
    Ok(runs.into_iter().min_by_key(|&(time, _)| time).expect("it ran once"))
}

/// The peak memory of the command, unless it has nothing to say.
fn process(words: &str, file: &Path, out: &Path) -> Result<Option<u64>> {
    let words = words.split(' ').map(|word| match word {
        "IN" => file.as_os_str(),
        "OUT" => out.as_os_str(),
        word => word.as_ref(),
    });
    let mut command = Command::new("time");
    command.args(["--format=%M", env!("CARGO_BIN_EXE_vmrec")]).args(words).arg(file);
    let output = command.stdout(Stdio::null()).output()?;
    let told = String::from_utf8(output.stderr)?;
    match output.status.code() {
        Some(0 | 1) => Ok(Some(told.lines().last().unwrap_or_default().parse()?)),
        Some(2) => Ok(None),
        _ => anyhow::bail!("{command:?} crashed: {told}"),
    }
}

fn show(result: impl ToString) -> Result<()> {
    Ok(io::sink().write_all(std::hint::black_box(result.to_string()).as_bytes())?)
}

fn print(file: &Path) -> Result<()> {
    let mut printer = Printer::new(io::sink(), PrintOptions::default());
    for chunk in open(file)? {
        printer.print(&chunk?)?;
    }
    Ok(printer.finish().map(drop)?)
}

fn pauses(file: &Path) -> Result<Timeline> {
    Ok(Timeline::open(file, &Load::pauses())?)
}

fn collections(file: &Path, load: &Load) -> Result<GcTimeline> {
    let mut options = input::Options::default();
    options.logs.detail = Detail::Collections;
    Ok(GcTimeline::read(&mut options.open([file])?, load)?)
}

fn tree(file: &Path) -> Result<()> {
    let options = TreeOptions::default();
    show(Tree::of(&Timeline::open(file, &options.load())?, &options)?)
}

fn check(file: &Path, budgets: &str) -> Result<()> {
    let budgets: Budgets = budgets.parse().map_err(anyhow::Error::msg)?;
    show(Check::of(&Timeline::open(file, &budgets.load())?, &budgets)?)
}

fn profile(file: &Path) -> Result<Profile> {
    Ok(Profile::of(&Timeline::open(file, &Load::why())?, &<_>::default())?)
}

fn report(file: &Path, out: &Path) -> Result<()> {
    let timeline = collections(file, &Load { allocation_times: false, ..Load::all() })?;
    let mut page = Output::create(out, [file])?;
    Report::of(&timeline, &<_>::default())?.write(&mut page)?;
    Ok(page.commit()?)
}

fn cut(file: &Path, out: &Path) -> Result<()> {
    let mut cut = Cut::default();
    cut.time.to = Some("1s".parse().map_err(anyhow::Error::msg)?);
    rewrite(file, out, |from, to| edit::cut(from, &cut, to))
}

fn rewrite(
    file: &Path,
    out: &Path,
    edit: impl Fn(&mut Reader, &mut Output) -> io::Result<Edited>,
) -> Result<()> {
    let mut output = Output::recording(out, [file])?;
    edit(&mut open(file)?, &mut output)?;
    Ok(output.commit()?)
}

fn export(file: &Path, out: &Path, format: Format) -> Result<()> {
    let destination = Destination::File(out.into());
    destination.export(&mut open(file)?, &export::Options::new(format), &[file])?;
    Ok(())
}

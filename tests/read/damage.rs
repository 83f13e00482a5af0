//! Damaged, cut and unfinished recordings: what is saved, and what is said.

use crate::made::{MS, ORIGIN, flushes, numbered, numbers, sealed};
use vmrec::read::{ErrorKind, FindingKind, Reader, Report, Verdict};
use vmrec::wire::ChunkHeader;

fn read(bytes: &[u8]) -> (Vec<u64>, Report) {
    numbers(Reader::from_bytes(bytes))
}

#[test]
fn a_sound_recording_is_intact() {
    let (numbers, report) = read(&sealed(2));
    assert_eq!(numbers, [0, 1, 2, 3, 4, 5]);
    assert_eq!((report.verdict, report.chunks, report.verified_flushes), (Verdict::Intact, 2, 6));
    assert_eq!(report.findings, []);
}

#[test]
fn every_flipped_bit_is_damage_and_costs_only_its_flush() {
    let mut bytes = sealed(2);
    let flushes = flushes(&bytes);
    for offset in 0..bytes.len() {
        let hit = flushes.iter().position(|flush| flush.contains(&offset));
        // Metadata is most of the bytes, and the checksum treats all its bits alike.
        let in_metadata =
            hit.is_some_and(|it| offset > flushes[it].start + 16 && offset + 250 < flushes[it].end);
        for bit in (0..8).filter(|bit| !in_metadata || *bit == offset % 32) {
            bytes[offset] ^= 1 << bit;
            let (numbers, report) = read(&bytes);
            bytes[offset] ^= 1 << bit;
            let context = format!("byte {offset}, bit {bit}: {numbers:?} {report:#?}");
            assert_eq!(report.verdict, Verdict::Damaged, "{context}");
            let kept = Vec::from_iter((0..6).filter(|&number| Some(number as usize) != hit));
            // Without its only metadata, nothing can be promised of the first chunk.
            assert!(
                numbers == kept || (hit == Some(0) && numbers.ends_with(&[3, 4, 5])),
                "{context}"
            );
            let covers = |it: &vmrec::read::Finding| it.bytes.contains(&(offset as u64));
            assert!(report.findings.iter().any(covers), "{context}");
        }
    }
}

#[test]
fn every_cut_is_reported_and_keeps_the_whole_flushes() {
    let bytes = sealed(2);
    let flushes = flushes(&bytes);
    for len in 1..bytes.len() {
        let (numbers, report) = read(&bytes[..len]);
        let whole = flushes.iter().filter(|flush| flush.end <= len).count() as u64;
        assert_eq!(numbers, Vec::from_iter(0..whole), "cut at {len}");
        // Up to the second header, the file is one whose writer has not got further.
        let between = (flushes[2].end..flushes[3].start).contains(&len);
        let expected = if between { Verdict::Unfinished } else { Verdict::Damaged };
        assert_eq!(report.verdict, expected, "cut at {len}: {report:#?}");
    }
}

#[test]
fn a_damaged_flush_names_the_time_lost() {
    let mut bytes = sealed(1);
    let flush = flushes(&bytes)[1].clone();
    bytes[flush.start + 3] ^= 1;
    let (_, report) = read(&bytes);
    let [finding] = &report.findings[..] else { panic!("{report:#?}") };
    assert_eq!(finding.bytes, flush.start as u64..flush.end as u64);
    assert_eq!(finding.lost, Some(ORIGIN + 2 * MS as i64..ORIGIN + 22 * MS as i64));
}

#[test]
fn a_writer_stopped_inside_a_flush_leaves_an_unfinished_file() {
    let mut bytes = sealed(2);
    let flushes = flushes(&bytes);
    let first = vmrec::wire::Seal::at_end_of(&bytes[..flushes[0].end]).unwrap();
    bytes[..ChunkHeader::LEN].copy_from_slice(&first.header.to_bytes());
    for len in flushes[0].end..=flushes[1].end {
        let (numbers, report) = read(&bytes[..len]);
        assert_eq!(numbers.len(), if len == flushes[1].end { 2 } else { 1 });
        assert_eq!(
            (report.verdict, report.findings.len()),
            (Verdict::Unfinished, 1),
            "{report:#?}"
        );
    }
}

#[test]
fn a_writer_stopped_inside_a_chunks_first_flush_leaves_an_unfinished_file() {
    let mut bytes = sealed(2);
    let flush = flushes(&bytes)[3].clone();
    let header = vmrec::wire::Seal::at_end_of(&bytes[..flush.end]).unwrap().header;
    let (start, header) =
        (flush.start - ChunkHeader::LEN, ChunkHeader { state: ChunkHeader::UPDATING, ..header });
    bytes[start..flush.start].copy_from_slice(&header.to_bytes());
    for len in start..=flush.end {
        let (numbers, report) = read(&bytes[..len]);
        assert_eq!(numbers.len(), if len == flush.end { 4 } else { 3 });
        assert_eq!(
            (report.verdict, report.findings.len()),
            (Verdict::Unfinished, 1),
            "{report:#?}"
        );
        // `repair` finds a crash's shared memory by this.
        assert!(report.findings[0].run.is_some(), "cut at {len}");
    }
}

#[test]
fn a_missing_chunk_is_a_gap_but_a_late_start_is_not() {
    let bytes = sealed(3);
    let flushes = flushes(&bytes);
    let (second, third) = (flushes[2].end, flushes[5].end);
    assert_eq!(read(&bytes[second..]).1.verdict, Verdict::Intact);

    let (numbers, report) = read(&[&bytes[..second], &bytes[third..]].concat());
    assert_eq!((numbers, report.verdict), (vec![0, 1, 2, 6, 7, 8], Verdict::Damaged));
    assert_eq!(report.findings[0].lost, Some(ORIGIN + 22 * MS as i64..ORIGIN + 52 * MS as i64));
}

#[test]
fn bytes_put_in_or_taken_out_cost_only_their_flush() {
    let bytes = sealed(2);
    let at = flushes(&bytes)[1].start + 5;
    for changed in
        [[&bytes[..at], &bytes[at + 3..]].concat(), [&bytes[..at], b"\r\n", &bytes[at..]].concat()]
    {
        let (numbers, report) = read(&changed);
        assert_eq!((numbers, report.verdict), (vec![0, 2, 3, 4, 5], Verdict::Damaged));
    }
}

#[test]
fn a_cut_log_is_damage_but_the_recording_saved_from_it_is_not() {
    let open = || {
        let log = &b"1.000: [GC 9K->1K(20K), 0.0100000 secs]\n2.000: [GC 9K->"[..];
        vmrec::input::Options::default().open_stream(vmrec::read::Stream::new("log", log)).unwrap()
    };
    assert_eq!(open().verify().unwrap().verdict, Verdict::Damaged);
    let mut saved = Vec::new();
    vmrec::edit::repair(&mut open(), &mut saved).unwrap();
    assert_eq!(Reader::from_bytes(saved).verify().unwrap().verdict, Verdict::Intact);
}

#[test]
fn a_recording_given_twice_gets_a_notice() {
    let (numbers, report) = read(&sealed(1).repeat(2));
    assert_eq!((numbers.len(), report.verdict), (6, Verdict::Intact));
    assert_eq!(report.findings[0].kind, FindingKind::Notice);
}

#[test]
fn a_cut_foreign_chunk_keeps_every_whole_event() {
    let (bytes, events_start) = (numbered(2, 0..20).bytes(), numbered(2, 0..0).bytes().len());
    assert_eq!(read(&bytes).1.verdict, Verdict::Unverified);
    let after = numbered(40, 50..51).bytes();
    for len in events_start..bytes.len() {
        let whole = 0..(len - events_start) as u64 / 4;
        let (numbers, report) = read(&bytes[..len]);
        assert_eq!((numbers, report.verdict), (whole.clone().collect(), Verdict::Damaged));
        let (numbers, _) = read(&[&bytes[..len], &after].concat());
        assert_eq!(numbers, Vec::from_iter(whole.chain([50])), "cut at {len}");
    }
}

#[test]
fn unfinished_foreign_chunks_are_read_and_are_no_damage() {
    let made = numbered(2, 0..3);
    let (mut hotspot, mut async_profiler) = (made.bytes(), made.bytes());
    hotspot[ChunkHeader::STATE_OFFSET] = 7;
    let header = ChunkHeader { size: 1 << 30, metadata_offset: 0, ..made.header };
    async_profiler[..ChunkHeader::LEN].copy_from_slice(&header.to_bytes());
    for bytes in [hotspot, async_profiler] {
        let (numbers, report) = read(&[&bytes[..], &[9, 14]].concat());
        assert_eq!((numbers, report.verdict), (vec![0, 1, 2], Verdict::Unfinished));
    }
}

#[test]
fn a_header_with_zeros_for_its_size_or_offsets_costs_only_its_chunk() {
    let (made, after) = (numbered(2, 0..3), numbered(40, 50..51).bytes());
    let header = *made.chunk().header();
    for zeroed in [
        ChunkHeader { size: 0, ..header },
        ChunkHeader { metadata_offset: 0, ..header },
        ChunkHeader { ticks_per_second: 0, ..header },
        ChunkHeader { size: 0, metadata_offset: 0, state: 1, ..header },
    ] {
        let (numbers, report) =
            read(&[&zeroed.to_bytes(), &made.bytes()[ChunkHeader::LEN..], &after].concat());
        assert!(numbers.ends_with(&[50]) && report.verdict >= Verdict::Unfinished, "{zeroed:?}");
    }
}

#[test]
fn what_cannot_be_read_at_all_says_why() {
    let cases: [(&[u8], _, _); 5] = [
        (b"", ErrorKind::Empty, "empty"),
        (b"hello", ErrorKind::NotRecognised, "not a JFR recording"),
        (b"FLR\0\0\0\0\x09 and so on", ErrorKind::Unsupported, "format 0.9"),
        (&sealed(1)[..40], ErrorKind::Damaged, "cut short"),
        (&sealed(1)[..100], ErrorKind::Damaged, "cut short"),
    ];
    for (bytes, kind, words) in cases {
        let error = Reader::from_bytes(bytes).next().unwrap().unwrap_err();
        assert!(error.kind == kind && error.message.contains(words), "{error:?}");
    }
}

//! Choices drawn from the fuzzer's bytes. Once those run out, every choice is the first.

pub struct Dice<'a>(pub &'a [u8]);

impl<'a> Dice<'a> {
    pub fn take(&mut self, most: usize) -> &'a [u8] {
        self.0.split_off(..most.min(self.0.len())).unwrap_or_default()
    }

    pub fn below(&mut self, count: usize) -> usize {
        let width = if count > 256 { 4 } else { 1 };
        little_endian(self.take(width)) as usize % count
    }

    pub fn flip(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn pick<'t, T>(&mut self, choices: &'t [T]) -> &'t T {
        &choices[self.below(choices.len())]
    }

    /// Every width is as likely, and so are the numbers next to a power of two.
    pub fn number(&mut self) -> u64 {
        match self.below(12) {
            9 => 1 << self.below(64),
            10 => u64::MAX >> self.below(64),
            11 => u64::MAX << self.below(64),
            width => little_endian(self.take(width)),
        }
    }

    pub fn bytes(&mut self) -> &'a [u8] {
        let len = self.below(256);
        self.take(if len < 224 { len % 8 } else { len })
    }

    pub fn text(&mut self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }
}

/// Bytes that look random and follow from `seed` (SplitMix64).
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let word = |index: u64| {
        let state = seed.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (state ^ state >> 31).to_le_bytes()
    };
    (1..).flat_map(word).take(len).collect()
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

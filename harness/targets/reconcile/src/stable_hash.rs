//! A hash for what findings store or depend on, which no release of Rust may change.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;

/// SipHash-1-3 with zero keys. It takes no `impl Hash`, whose bytes are not promised either.
#[derive(Default)]
pub(super) struct StableHash(SipHasher13);

impl StableHash {
    pub fn number(mut self, number: u64) -> Self {
        self.0.write(&number.to_le_bytes());
        self
    }

    pub fn text(mut self, text: &str) -> Self {
        self.0.write(text.as_bytes());
        // No UTF-8 holds this byte, so it marks the end.
        self.0.write(&[0xff]);
        self
    }

    pub fn finish(self) -> u64 {
        self.0.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::StableHash;

    #[test]
    fn the_values_are_those_of_release_0_1_0() {
        let new = StableHash::default;
        assert_eq!(new().text("aHVudGVyMg==").finish(), 0x9903_7001_406b_187f);
        assert_eq!(new().number(1).text("call").finish(), 0x390e_6f3c_c23f_5fb4);
        assert_eq!(new().number(u64::MAX).text("/é").number(3).finish(), 0x9f4e_9960_9e86_16ca);
    }
}

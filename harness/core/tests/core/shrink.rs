use crashloop_core::minimize;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn smaller(number: &u8) -> Vec<u8> {
    number.checked_sub(1).into_iter().collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_result_still_fails_and_no_single_change_does(items in prop::collection::vec(0..20u8, 1..40), share in 1..=100u32) {
        let sum = |items: &[u8]| items.iter().map(|it| u32::from(*it)).sum::<u32>();
        let threshold = sum(&items) * share / 100;
        let least = minimize(items, smaller, |items| sum(items) >= threshold);
        prop_assert_eq!(sum(&least), threshold);
        prop_assert!(!least.contains(&0));
    }

    #[test]
    fn only_the_items_that_matter_are_left_and_in_order(mut items in prop::collection::vec(2..20u8, 0..200), at in any::<[prop::sample::Index; 2]>()) {
        let first = at[0].index(items.len() + 1);
        items.insert(first, 1);
        items.insert(first + 1 + at[1].index(items.len() - first), 0);
        let fails = |items: &[u8]| items.iter().skip_while(|it| **it != 1).any(|it| *it == 0);
        prop_assert_eq!(minimize(items, |_| Vec::new(), fails), [1, 0]);
    }
}

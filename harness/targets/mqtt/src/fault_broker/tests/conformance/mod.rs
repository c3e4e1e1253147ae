//! Scripts that hold our broker and a real mosquitto to the same observations.
//!
//! Ours runs each over every transport. Where the two differ, a script says why ours is right.

mod limits;
mod messages;
mod sessions;
mod wills;

use super::packets::Version::{self, V3, V5};
use super::stage::Stage;
use std::thread;
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);
/// Too long to run out in a test.
const HOUR: u32 = 3600;

struct Script {
    name: &'static str,
    run: fn(&Stage, Version),
    versions: &'static [Version],
}

macro_rules! scripts {
    ($($module:ident::$name:ident in $versions:expr,)*) => {
        const SCRIPTS: &[Script] =
            &[$(Script { name: stringify!($name), run: $module::$name, versions: &$versions }),*];

        $(#[test]
        fn $name() {
            Stage::everywhere(|stage, version| {
                if $versions.contains(&version) {
                    stage.broker().terms = limits::terms_of(stringify!($name));
                    $module::$name(stage, version);
                }
            });
        })*
    };
}

scripts! {
    sessions::a_lasting_session_queues_all_but_qos_0 in [V3, V5],
    sessions::a_clean_start_forgets_the_session in [V3, V5],
    sessions::an_unfinished_delivery_goes_on_where_it_stopped in [V3, V5],
    sessions::a_message_at_qos_2_that_is_sent_again_is_routed_once in [V3, V5],
    sessions::a_second_connection_takes_the_session_over in [V3, V5],
    sessions::a_session_expires in [V5],
    sessions::a_disconnect_changes_the_expiry_of_a_session in [V5],
    messages::wildcards_match_odd_topics in [V3, V5],
    messages::the_lower_qos_counts_until_an_unsubscribe in [V3, V5],
    messages::the_last_retained_message_comes_at_each_subscribe in [V3, V5],
    messages::subscription_options_are_kept_to in [V5],
    messages::properties_are_passed_on_but_for_the_alias in [V5],
    messages::queued_and_retained_messages_expire in [V5],
    wills::a_will_is_for_an_unclean_end in [V3, V5],
    wills::a_lapsed_keep_alive_closes_and_fires_the_will in [V3, V5],
    wills::a_takeover_fires_the_will in [V3, V5],
    wills::a_delayed_will_fires_at_its_delay in [V5],
    wills::a_delayed_will_fires_when_its_session_ends in [V5],
    wills::a_reconnect_cancels_a_delayed_will in [V5],
    limits::a_client_s_receive_maximum_is_kept_to in [V5],
    limits::a_client_is_not_sent_what_is_too_large_for_it in [V5],
    limits::the_broker_s_receive_maximum_is_enforced in [V5],
    limits::the_broker_s_maximum_packet_size_is_enforced in [V5],
}

#[test]
#[ignore = "needs mosquitto"]
fn mosquitto_runs_the_same_scripts() {
    thread::scope(|scope| {
        for Script { name, run, versions } in SCRIPTS {
            for version in *versions {
                let thread = thread::Builder::new().name(format!("{name} in {version:?}"));
                let limits = limits::configuration(limits::terms_of(name));
                thread
                    .spawn_scoped(scope, move || run(&Stage::mosquitto(&limits), *version))
                    .unwrap();
            }
        }
    });
}

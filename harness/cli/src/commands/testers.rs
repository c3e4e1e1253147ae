//! The commands that test an outside program.

use super::program::Tester;
use super::{controller, hook, mqtt, webhook};

pub const TESTERS: &[Tester] = &[webhook::TESTER, hook::TESTER, controller::TESTER, mqtt::TESTER];

//! An embedded MQTT broker, CloudEvents over it, and checks on both.

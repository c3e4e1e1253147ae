//! A model of the Kubernetes API server, its faults, and a simulator for controllers.

//! Reads, prunes, defaults, validates and mutates Kubernetes objects.

//! Loopback HTTP and HTTPS servers, and throwaway certificates.

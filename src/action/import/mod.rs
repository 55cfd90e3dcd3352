//! Reading exports back.

//! From events to what a person sees.

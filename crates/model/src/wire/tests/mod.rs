mod failures;
mod properties;
mod requests;

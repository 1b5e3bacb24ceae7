//! One command's connections to hosts that the settings do not name. Each waits for an answer.

use super::HostPattern;
use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;
use yoke_sys::lock;

/// A connection waits this long for a person.
const LONGEST_WAIT: Duration = Duration::from_secs(900);
/// A command that tries more hosts than this gets no further questions.
const MAX_HOSTS: usize = 32;

/// The hosts that one command has tried to reach.
#[derive(Default)]
pub struct HostRequests {
    state: Mutex<State>,
    answered: Condvar,
}

#[derive(Default)]
struct State {
    hosts: BTreeMap<HostPattern, Request>,
    faults: Vec<String>,
    is_closed: bool,
}

#[derive(Default)]
struct Request {
    answer: Option<bool>,
    /// Connections that were refused, and that surely were the command's own.
    own_refusals: usize,
    is_reported: bool,
}

impl HostRequests {
    /// The hosts that wait for an answer.
    pub fn waiting(&self) -> Vec<HostPattern> {
        let state = lock(&self.state);
        let open = state.hosts.iter().filter(|(_, request)| request.answer.is_none());
        open.map(|(host, _)| host.clone()).collect()
    }

    /// Lets the command's connections to a host through, or refuses them.
    pub fn answer(&self, host: &HostPattern, is_allowed: bool) {
        lock(&self.state).hosts.entry(host.clone()).or_default().answer = Some(is_allowed);
        self.answered.notify_all();
    }

    /// How many of the command's own connections to a host were refused.
    pub fn refusals(&self, host: &HostPattern) -> usize {
        lock(&self.state).hosts.get(host).map_or(0, |request| request.own_refusals)
    }

    /// The hosts that were not reached, each only once.
    pub fn take_refused(&self) -> Vec<HostPattern> {
        let mut state = lock(&self.state);
        let is_closed = state.is_closed;
        let mut refused = Vec::new();
        for (host, request) in &mut state.hosts {
            let is_refused = request.answer.map_or(is_closed, |is_allowed| !is_allowed);
            if is_refused && !std::mem::replace(&mut request.is_reported, true) {
                refused.push(host.clone());
            }
        }
        refused
    }

    /// Why connections failed that no answer could have helped, each only once.
    pub fn take_faults(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.state).faults)
    }

    /// Refuses whatever waits, now and later, since the command is over.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.answered.notify_all();
    }

    pub(crate) fn is_closed(&self) -> bool {
        lock(&self.state).is_closed
    }

    pub(crate) fn add_fault(&self, fault: String) {
        let faults = &mut lock(&self.state).faults;
        if faults.len() < MAX_HOSTS && !faults.contains(&fault) {
            faults.push(fault);
        }
    }

    /// Waits for the answer. `is_own` says that the connection surely is this command's.
    pub(crate) fn ask(&self, host: &HostPattern, is_own: bool) -> bool {
        let mut state = lock(&self.state);
        if state.hosts.len() >= MAX_HOSTS && !state.hosts.contains_key(host) {
            return false;
        }
        state.hosts.entry(host.clone()).or_default();
        let is_open = |state: &mut State| !state.is_closed && state.hosts[host].answer.is_none();
        let waited = self.answered.wait_timeout_while(state, LONGEST_WAIT, is_open);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let request = state.hosts.entry(host.clone()).or_default();
        let is_allowed = request.answer == Some(true);
        request.own_refusals += usize::from(is_own && !is_allowed);
        is_allowed
    }
}

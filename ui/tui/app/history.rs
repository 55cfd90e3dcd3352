//! The searches of this run, which Up and Down step through. They are never saved, since people search for secrets too.

/// A key that is held down repeats sooner than this, in seconds.
const KEY_REPEAT: f64 = 0.4;

#[derive(Default)]
pub struct History {
    /// The latest last.
    searches: Vec<String>,
    /// When Up last moved the selection, or was held on after that.
    scrolled_at: Option<f64>,
    /// The place of the search that was brought back last.
    recalled: Option<usize>,
}

impl History {
    pub fn note(&mut self, search: &str) {
        if !search.is_empty() {
            self.searches.retain(|it| it != search);
            self.searches.push(search.to_owned());
            self.recalled = None;
        }
    }

    /// The search that Up puts into the line in place of `line`, if any.
    pub fn on_up(&mut self, line: &str, is_at_top: bool, now: f64) -> Option<&str> {
        if !is_at_top || self.scrolled_at.is_some_and(|at| now - at < KEY_REPEAT) {
            self.scrolled_at = Some(now);
            return None;
        }
        let after = match self.recalled_as(line) {
            Some(at) => at,
            None if line.is_empty() => self.searches.len(),
            None => return None,
        };
        self.recalled = Some(after.checked_sub(1)?);
        Some(&self.searches[after - 1])
    }

    /// The same for Down. On the latest search it gives none, so that Down goes on into the results.
    pub fn on_down(&mut self, line: &str, is_at_top: bool) -> Option<&str> {
        let next = self.recalled_as(line).filter(|_| is_at_top)? + 1;
        let search = self.searches.get(next)?;
        self.recalled = Some(next);
        Some(search)
    }

    /// The user stays with the search in the line, so Down moves the selection again.
    pub fn stop_recalling(&mut self) {
        self.recalled = None;
    }

    fn recalled_as(&self, line: &str) -> Option<usize> {
        self.recalled.filter(|at| self.searches[*at] == line)
    }
}

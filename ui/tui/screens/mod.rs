//! Drawing. It only reads the state.

mod chrome;
mod conversations;
pub mod overlay;
mod pane;
mod stats;
mod transcript;

use ratatui::Frame;

use super::app::{App, View};

pub fn draw(frame: &mut Frame, app: &App) {
    // The terminal can shrink between the last message and this frame. Its resize message is on the way.
    if app.layout.prompt.union(app.layout.body).union(frame.area()) != frame.area() {
        return;
    }
    chrome::header(frame, app);
    match app.view {
        View::Stats => stats::draw(frame, app),
        View::Sessions | View::Pinned | View::Archived => {
            conversations::draw(frame, app);
            transcript::draw(frame, app);
        }
    }
    chrome::banner(frame, app);
    chrome::prompt(frame, app);
    overlay::draw(frame, app);
}

//! Drawing. It only reads the state.

mod charts;
mod chrome;
mod conversations;
mod hints;
mod overlay;
mod pane;
mod report;
mod rows;
mod transcript;

use ratatui::Frame;

use super::app::App;

pub fn draw(frame: &mut Frame, app: &App) {
    // The terminal can shrink between the last message and this frame. Its resize message is on the way.
    if app.layout.prompt.union(app.layout.body).union(frame.area()) != frame.area() {
        return;
    }
    chrome::header(frame, app);
    if app.view.lists_conversations() {
        conversations::draw(frame, app);
        transcript::draw(frame, app);
    } else {
        report::draw(frame, app);
    }
    chrome::banner(frame, app);
    chrome::prompt(frame, app);
    overlay::draw(frame, app);
    // Terminals disagree on whether this selector widens a character, and a row that shifts leaves cells behind.
    for cell in frame.buffer_mut().content.iter_mut().filter(|cell| cell.symbol().contains('\u{fe0f}')) {
        cell.set_symbol(&cell.symbol().replace('\u{fe0f}', ""));
    }
}

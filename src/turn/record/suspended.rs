//! What Hermes would restore from the session's row, and this turn must not have. It is changed in the row
//! for the length of the turn, since no option of `hermes chat` switches it off.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::action::session_settings;
use crate::model::{Conversation, Markers};
use crate::query::Sessions;
use crate::store::{Cells, ReadTransaction, Transaction};

const YOLO: &str = "yolo_mode";

#[derive(Default, Serialize, Deserialize)]
pub(in crate::turn) struct Suspended {
    /// The sessions in which `/yolo` was once typed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    yolo_in: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    directory: Option<Directory>,
}

#[derive(Serialize, Deserialize)]
struct Directory {
    of: String,
    own: String,
    meanwhile: Option<String>,
}

impl Suspended {
    /// `stay_in` is the directory to work in, if that is not to be the session's own.
    pub(in crate::turn) fn needed(
        db: &ReadTransaction,
        session_id: &str,
        yolo: bool,
        stay_in: Option<&std::path::Path>,
    ) -> Result<Self> {
        // Hermes may go on in a child that petasos takes for another conversation.
        let family = "WITH RECURSIVE family(id) AS (
            SELECT ? UNION SELECT sessions.id FROM sessions JOIN family ON parent_session_id = family.id) SELECT id FROM family";
        let mut yolo_in = Vec::new();
        for id in db.all(family, [session_id], |row| row.text(0))?.into_iter().flatten().filter(|_| !yolo) {
            let stored = session_settings::get(db, &id, YOLO)?;
            let is_branch = !session_settings::get(db, &id, Markers::BRANCH_KEY)?.is_null();
            if !stored.is_null() && stored != false && (id == session_id || !is_branch) {
                yolo_in.push(id);
            }
        }
        let own = Sessions::new(db).by_id(session_id)?.and_then(|session| session.cwd);
        let directory = own.zip(stay_in).filter(|(own, here)| *here != own).map(|(own, here)| Directory {
            of: session_id.to_owned(),
            own,
            meanwhile: here.to_str().map(Into::into),
        });
        Ok(Self { yolo_in, directory })
    }

    pub(in crate::turn) fn is_empty(&self) -> bool {
        self.yolo_in.is_empty() && self.directory.is_none()
    }

    pub(in crate::turn) fn take_away(&self, transaction: &Transaction) -> Result<()> {
        self.yolo_in.iter().try_for_each(|id| session_settings::set(transaction, id, YOLO, ().into()))?;
        self.directory.iter().try_for_each(|it| transaction.update_session(&it.of, &[("cwd", &it.meanwhile)]))
    }

    /// A segment that the turn began gets it too. What the user has changed since stays as it is.
    pub(in crate::turn) fn put_back(
        &self,
        transaction: &Transaction,
        conversation: &Conversation,
    ) -> Result<()> {
        let Some(chain) = Sessions::new(transaction).chain_by_id(&conversation.id)? else { return Ok(()) };
        let from = |id: String| chain.segments().iter().skip_while(move |segment| segment.id != id);
        let later = self.yolo_in.iter().cloned().flat_map(from).map(|segment| &segment.id);
        for id in self.yolo_in.iter().chain(later) {
            if session_settings::get(transaction, id, YOLO)?.is_null() {
                session_settings::set(transaction, id, YOLO, true.into())?;
            }
        }
        if let Some(Directory { of, own, meanwhile }) = &self.directory {
            for segment in from(of.clone()).filter(|segment| segment.cwd == *meanwhile) {
                transaction.update_session(&segment.id, &[("cwd", own)])?;
            }
        }
        Ok(())
    }
}

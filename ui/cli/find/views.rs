//! `views`: searches that have a name.

use petasos::query::search::Query;
use petasos::service::{actions, questions};
use petasos::{Error, Result};

use crate::cli::{Context, Exit, output, report, table};

#[derive(clap::Args)]
pub struct ViewsArgs {
    /// Save the search under this name
    #[arg(long, value_name = "NAME", requires = "query")]
    save: Option<String>,
    /// Remove this view
    #[arg(long, value_name = "NAME", conflicts_with = "save")]
    delete: Option<String>,
    /// The search to save, with any filter words
    #[arg(requires = "save")]
    query: Vec<String>,
}

impl ViewsArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let words = self.query.join(" ");
        let parsed = Query::parse(&words, Default::default(), &context.clock, &context.environment);
        parsed.check_length().and(parsed.check_filter_words())?;
        let query = self.save.is_some().then_some(words);
        if let Some(name) = self.save.or(self.delete) {
            context.require_one_profile()?;
            if context.options.dry_run {
                let verb = if query.is_some() { "save" } else { "remove" };
                report::note(format!("Would {verb} the view {name}."));
            } else if let Some(former) = context.act(actions::SetView { name, query })? {
                report::note(format!("The view's previous search was: {former}"));
            }
        }
        let answers = context.ask_all(questions::Views {})?;
        match answers.found.is_empty() {
            _ if context.options.json => output::json(&answers.found)?,
            true => report::note("There are no views. `petasos views --save NAME QUERY` saves one."),
            false => table::print_pairs(&Vec::from_iter(answers.found.clone()))?,
        }
        answers.exit()
    }
}

/// The search of the view with this name.
pub fn query_of(context: &Context, name: &str) -> Result<String> {
    let views = context.ask_all(questions::Views {})?.found;
    views.get(&name.to_lowercase()).cloned().ok_or_else(|| {
        Error::not_found(format!("there is no view {name:?}")).with_hint("`petasos views` lists them")
    })
}

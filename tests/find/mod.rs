//! Search, lineage and insights.

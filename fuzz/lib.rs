//! What the fuzz targets share.

/// The terminal slices an excerpt by its mark, so the mark must lie on its characters.
pub fn check_position(fault: &formats::Diagnostic) {
    if let Some(position) = &fault.position {
        assert!(position.line > 0 && position.column > 0);
        assert!(position.excerpt.get(position.marked.clone()).is_some());
    }
    fault.notes.iter().for_each(check_position);
}

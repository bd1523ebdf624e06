//! What `mnc lint` finds, in the protocol's form.

use gen_lsp_types::{
    Code, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Message,
    PublishDiagnosticsParams, Uri,
};
use mnc_language::Severity;

use crate::text::Lines;
use crate::workspace::{Checked, Workspace};

impl Workspace<'_> {
    /// Checks the document. One that has been closed has none.
    pub fn diagnostics(&mut self, uri: Uri) -> PublishDiagnosticsParams {
        self.recheck(&uri);
        let document = self.documents.get(&uri);
        let mut diagnostics = Vec::new();
        if let Some((checked, text)) =
            document.and_then(|it| it.checked.as_ref()).zip(self.text(&uri))
            && !checked.script.diagnostics().is_empty()
        {
            let lines = Lines::of(text);
            diagnostics.extend(
                checked.script.diagnostics().iter().map(|it| self.shown(it, checked, &lines)),
            );
        }
        PublishDiagnosticsParams { version: document.map(|it| it.version), uri, diagnostics }
    }

    /// One that lies in a library is shown at the call or the `use` line that leads there.
    fn shown(
        &self,
        found: &mnc_language::Diagnostic,
        checked: &Checked,
        lines: &Lines,
    ) -> Diagnostic {
        let route = checked.script.route_to(found);
        let nearest = route.iter().find(|place| place.file == checked.own);
        let (mut message, mut related_information) = (found.to_string(), None);
        if route[0].file > checked.own {
            let extent = checked.script.extent(found);
            let location = self.location(checked, &route[0]);
            related_information = location.map(|location| {
                vec![DiagnosticRelatedInformation { location, message: message.clone() }]
            });
            message = format!("{}:{}: {message}", extent.file, extent.start.0);
        }
        message.extend(found.help().map(|help| format!("\n{help}")));
        Diagnostic {
            range: lines.range(&nearest.map_or(0..0, |place| place.bytes.clone())),
            severity: Some(match found.severity() {
                Severity::Error => DiagnosticSeverity::Error,
                Severity::Warning => DiagnosticSeverity::Warning,
            }),
            code: found.code().map(|code| Code::String(code.to_string())),
            code_description: None,
            source: Some("mnc".into()),
            message: Message::String(message),
            tags: None,
            related_information,
            data: None,
        }
    }
}

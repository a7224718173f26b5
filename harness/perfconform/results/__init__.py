"""What every suite reports in: rules, findings, results, known failures and reports."""

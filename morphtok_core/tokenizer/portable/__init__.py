"""`--portable`: a plain Unigram that stock libraries run. Morphology only guides its learning."""

-- The code and values of the error, as JSON, so that the console can say it in another language.
ALTER TABLE imports ADD error_wording text;

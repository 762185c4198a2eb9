// The API's messages, for a person who has only these pages.
const BY_CODE = {
  pickled_model:
    "This file is a pickle, which can run any code, and this service does not open those for you. " +
    "Save the model with skops or in its library's own format, or ask the operator to allow pickles.",
};

export const plainly = (text = "") => text.replace(/`([^`]*)`/g, "“$1”");

export const problemText = ({ type, detail }) => BY_CODE[type.split(":").pop()] ?? plainly(detail);

const reference = document.getElementById("reference");
// With no validatorUrl, Swagger UI asks no other host for anything.
SwaggerUIBundle({ domNode: reference, url: reference.dataset.document, validatorUrl: null, deepLinking: true });
